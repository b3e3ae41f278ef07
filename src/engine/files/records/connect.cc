#include "engine/files/records/connect.h"

#include <simdjson.h>

#include <charconv>
#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "encoding/variant/text.h"

namespace tarn::files {
namespace {

using avro::AvroKind;
using avro::AvroSchema;

constexpr std::string_view kSchemaOpening = R"({"schema":)";
constexpr std::string_view kPayloadOpening = R"(,"payload":)";

// Avro writes a default's bytes as the characters 0 to 255.
std::string BytesOfDefault(std::string_view utf8) {
  std::string bytes;
  for (size_t i = 0; i < utf8.size(); ++i) {
    const bool is_wide = (utf8[i] & 0x80) != 0 && i + 1 < utf8.size();
    bytes += is_wide ? static_cast<char>(utf8[i] << 6 | (utf8[i + 1] & 0x3F)) : utf8[i];
    i += is_wide ? 1 : 0;
  }
  return bytes;
}

// Connect's Avro converter keeps what Avro lacks in attributes, such as connect.name.
Json ConnectSchemaOf(const AvroSchema& schema) {
  static const std::map<AvroKind, const char*> kTypes = {
      {AvroKind::kBoolean, "boolean"}, {AvroKind::kInt, "int32"},     {AvroKind::kLong, "int64"},
      {AvroKind::kFloat, "float"},     {AvroKind::kDouble, "double"}, {AvroKind::kBytes, "bytes"},
      {AvroKind::kFixed, "bytes"},     {AvroKind::kString, "string"}, {AvroKind::kEnum, "string"},
      {AvroKind::kArray, "array"},     {AvroKind::kMap, "map"}};
  const auto is_null = [](const avro::Child& branch) {
    return branch.schema->kind == AvroKind::kNull;
  };
  if (schema.kind == AvroKind::kUnion && schema.children.size() == 2 &&
      std::ranges::count_if(schema.children, is_null) == 1) {
    Json json = ConnectSchemaOf(*schema.children[is_null(schema.children[0]) ? 1 : 0].schema);
    json["optional"] = true;
    return json;
  }
  Json json = {{"type", kTypes.contains(schema.kind) ? kTypes.at(schema.kind) : "struct"},
               {"optional", schema.kind == AvroKind::kUnion}};
  if (schema.kind == AvroKind::kArray) json["items"] = ConnectSchemaOf(*schema.children[0].schema);
  for (size_t i = 0; schema.kind == AvroKind::kRecord && i < schema.children.size(); ++i) {
    json["fields"].push_back(ConnectSchemaOf(*schema.children[i].schema));
    json["fields"].back()["field"] = schema.children[i].name;
  }
  for (const char* key : {"name", "parameters", "default"}) {
    const auto found = schema.attributes.find(std::string("connect.") + key);
    if (found != schema.attributes.end()) json[key] = ParseJson(found->second);
  }
  if (json["type"] == "bytes" && json.value("default", Json()).is_string())
    json["default"] = ToBase64(BytesOfDefault(json["default"].get<std::string>()));
  return json;
}

template <typename T>
void AppendConnectNumber(T value, std::string& out) {
  char buffer[32];
  out.append(buffer, std::to_chars(buffer, std::end(buffer), value).ptr);
}

void AppendConnectReal(avro::AvroDatum& datum, std::string& out) {
  const double value = datum.Real();
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? R"("NaN")" : value > 0 ? R"("Infinity")" : R"("-Infinity")";
    return;
  }
  const size_t start = out.size();
  datum.kind() == AvroKind::kFloat ? AppendConnectNumber(static_cast<float>(value), out)
                                   : AppendConnectNumber(value, out);
  if (out.find_first_of(".e", start) == out.npos) out += ".0";
}

void AppendConnectJson(avro::AvroDatum& datum, std::string& out) {
  const size_t start = out.size();
  const auto item = [&](avro::AvroDatum& value) {
    AppendConnectJson(value, out += out.size() == start + 1 ? "" : ",");
  };
  const auto member = [&](std::string_view key, avro::AvroDatum& value) {
    variant::AppendJsonString(key, out += out.size() == start + 1 ? "" : ",");
    AppendConnectJson(value, out += ':');
  };
  switch (datum.kind()) {
    case AvroKind::kNull:
      out += "null";
      return;
    case AvroKind::kBoolean:
      out += datum.Integer() != 0 ? "true" : "false";
      return;
    case AvroKind::kInt:
    case AvroKind::kLong:
      return AppendConnectNumber(datum.Integer(), out);
    case AvroKind::kFloat:
    case AvroKind::kDouble:
      return AppendConnectReal(datum, out);
    case AvroKind::kString:
      return variant::AppendJsonString(datum.Bytes(), out);
    case AvroKind::kEnum:
      return variant::AppendJsonString(datum.Symbol(), out);
    case AvroKind::kArray:
      out += '[';
      datum.Items(item);
      out += ']';
      return;
    case AvroKind::kMap:
      out += '{';
      datum.Entries(member);
      out += '}';
      return;
    case AvroKind::kRecord: {
      auto field = datum.schema().children.begin();
      out += '{';
      datum.AllFields([&](int, avro::AvroDatum& value) { member(field++->name, value); });
      out += '}';
      return;
    }
    default:
      variant::AppendJsonString(ToBase64(datum.Bytes()), out);
  }
}

// Returns what comes before the payload of Connect's envelope, or nothing if there is no envelope.
std::optional<std::string_view> FindOpening(std::string_view json) {
  simdjson::ondemand::parser parser;
  const simdjson::padded_string padded(json);
  std::string_view schema;
  simdjson::ondemand::document document;
  if (parser.iterate(padded).get(document) != simdjson::SUCCESS ||
      document.find_field("schema").raw_json().get(schema) != simdjson::SUCCESS ||
      !schema.starts_with('{'))
    return std::nullopt;
  const size_t end = kSchemaOpening.size() + schema.size();
  if (!json.substr(end).starts_with(kPayloadOpening)) return std::nullopt;
  return json.substr(0, end + kPayloadOpening.size());
}

}  // namespace

void RecordSchemas::Add(const connector::Record::Bytes& bytes) {
  if (!bytes || !IsFramed(*bytes)) return;
  const uint32_t id = ByteReader(bytes->substr(1)).Big32();
  if (schemas_.contains(id)) return;
  const std::shared_ptr<const connector::RegisteredSchema> found =
      broker_.FindSchema(id, patience_);
  Schema& schema = schemas_[id];
  if (!found) {
    schema.problem = Format("it names the schema {}, which no 'schema_registry' has", id);
  } else if (found->kind == "AVRO") {
    try {
      schema.avro = avro::ParseSchemas(found->texts);
      schema.connect = ConnectSchemaOf(*schema.avro).dump();
    } catch (const Error& error) {
      schema.problem = Format("its schema {} cannot be read: {}", id, error.message());
    }
  } else if (found->kind != "JSON") {
    schema.problem =
        Format("its schema {} is {}, and Tarn reads only Avro and JSON", id, Excerpt(found->kind));
  }
}

const RecordSchemas::Schema& RecordSchemas::Take(std::string_view& bytes) const {
  if (!IsFramed(bytes))
    Fail(sqlstate::kBadFile, "it does not start with the id of a schema: {}", Excerpt(bytes));
  const Schema& schema = schemas_.at(ByteReader(bytes.substr(1)).Big32());
  if (!schema.problem.empty()) throw Error(sqlstate::kBadFile, schema.problem);
  bytes.remove_prefix(5);
  return schema;
}

ConnectReader::Message ConnectReader::Read(std::string_view bytes) {
  if (RecordSchemas::IsFramed(bytes)) {
    const RecordSchemas::Schema& schema = schemas_.Take(bytes);
    if (!schema.avro) return {.payload = Trim(bytes)};
    json_.clear();
    ReadAvro(bytes, *schema.avro, [&](avro::AvroDatum& datum) { AppendConnectJson(datum, json_); });
    return {.schema = schema.connect, .payload = json_};
  }
  if (!bytes.starts_with(kSchemaOpening) || !bytes.ends_with('}')) return {.payload = Trim(bytes)};
  if (last_opening_ == nullptr || !bytes.starts_with(*last_opening_)) {
    const std::optional<std::string_view> opening = FindOpening(bytes);
    if (!opening) return {.payload = bytes};
    last_opening_ = &*openings_.emplace(*opening).first;
  }
  const std::string_view opening = *last_opening_;
  return {.schema = opening.substr(kSchemaOpening.size(),
                                   opening.size() - kSchemaOpening.size() - kPayloadOpening.size()),
          .payload = bytes.substr(opening.size(), bytes.size() - opening.size() - 1)};
}

std::vector<std::string> ConnectReader::ReadFieldNames(std::string_view bytes) {
  Json key = Json::parse(Read(bytes).payload, nullptr, /*allow_exceptions=*/false);
  if (key.is_object() && key.size() == 2 && key.contains("schema") && key.contains("payload"))
    key = Json(key["payload"]);
  std::vector<std::string> names;
  if (!key.is_object()) return names;
  for (const auto& [name, value] : key.items()) names.push_back(name);
  return names;
}

void ReadAvro(std::string_view bytes, const avro::AvroSchema& schema,
              const std::function<void(avro::AvroDatum&)>& read) try {
  ByteReader reader(bytes);
  avro::AvroDatum datum(reader, schema);
  read(datum);
  if (!reader.done()) Fail(sqlstate::kCorrupt, "{} bytes are left over", reader.remaining());
} catch (const Error& error) {
  if (error.sqlstate().starts_with("22")) throw;
  Fail(sqlstate::kBadFile, "it is not Avro of its schema: {}", error.message());
}

}  // namespace tarn::files
