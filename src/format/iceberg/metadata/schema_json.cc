#include "format/iceberg/metadata/schema_json.h"

#include <cmath>
#include <map>

#include "base/numbers.h"
#include "base/text.h"
#include "format/table/schema/literal_text.h"

namespace tarn::iceberg {
namespace {

using table::Field;
using table::Literal;
using table::Type;
using table::TypeId;

constexpr std::pair<TypeId, std::string_view> kPlainTypes[] = {
    {TypeId::kUnknown, "unknown"},
    {TypeId::kBoolean, "boolean"},
    {TypeId::kInt, "int"},
    {TypeId::kLong, "long"},
    {TypeId::kFloat, "float"},
    {TypeId::kDouble, "double"},
    {TypeId::kDate, "date"},
    {TypeId::kTime, "time"},
    {TypeId::kTimestamp, "timestamp"},
    {TypeId::kTimestampTz, "timestamptz"},
    {TypeId::kTimestampNs, "timestamp_ns"},
    {TypeId::kTimestampTzNs, "timestamptz_ns"},
    {TypeId::kString, "string"},
    {TypeId::kUuid, "uuid"},
    {TypeId::kBinary, "binary"},
    {TypeId::kVariant, "variant"},
};

Type PrimitiveFromText(const std::string& text, const std::string& column) {
  for (const auto& [id, name] : kPlainTypes) {
    if (EqualsFolded(text, name)) return {id};
  }
  if (const auto decimal = table::ParseDecimalType(text)) return *decimal;
  if (text.starts_with("fixed[") && text.ends_with(']')) {
    const int64_t length = ParseInteger(Trim(text.substr(6, text.size() - 7))).value_or(-1);
    if (length >= 0 && length <= INT32_MAX) return {TypeId::kFixed, static_cast<int>(length)};
  }
  Fail(sqlstate::kUnsupported, "column '{}' has the type {}, which is not supported", column,
       Excerpt(text));
}

Literal DefaultFromJson(const Json& json, std::string_view key, const Field& field) {
  const Json* value = FindMember(json, key);
  if (value == nullptr) return {};
  if (field.type.id == TypeId::kStruct) return Int128{1};
  std::optional<std::string> text = value->is_string() ? value->get<std::string>() : value->dump();
  if (field.type.id == TypeId::kBinary || field.type.id == TypeId::kFixed) text = FromHex(*text);
  if (auto literal = text ? table::ParseLiteral(*text, field.type) : std::nullopt) return *literal;
  Fail(sqlstate::kUnsupported, "the {} of column '{}', {}, is not supported", key, field.name,
       Excerpt(value->dump()));
}

Type TypeFromJson(const Json& json, const std::string& column);

Field FieldFromJson(const Json& json) {
  Field field{Get<int>(json, "id"), Get<std::string>(json, "name")};
  field.type = TypeFromJson(Member(json, "type"), field.name);
  field.required = Get<bool>(json, "required");
  field.comment = GetOptional<std::string>(json, "doc").value_or("");
  field.initial_default = DefaultFromJson(json, "initial-default", field);
  field.write_default = DefaultFromJson(json, "write-default", field);
  return field;
}

Type TypeFromJson(const Json& json, const std::string& column) {
  if (json.is_string()) return PrimitiveFromText(json.get<std::string>(), column);
  const auto part = [&](const std::string& name) {
    return Field{.id = Get<int>(json, name + "-id"),
                 .name = name,
                 .type = TypeFromJson(Member(json, name), column),
                 .required = name == "key" || Get<bool>(json, name + "-required")};
  };
  const auto kind = Get<std::string>(json, "type");
  if (kind == "list") return {.id = TypeId::kList, .children = {part("element")}};
  if (kind == "map") return {.id = TypeId::kMap, .children = {part("key"), part("value")}};
  if (kind != "struct") return PrimitiveFromText(kind, column);
  Type type{TypeId::kStruct};
  for (const Json& field : ArrayMember(json, "fields")) {
    type.children.push_back(FieldFromJson(field));
  }
  return type;
}

Json DefaultToJson(const Literal& value, const Field& field) {
  const Type& type = field.type;
  if (type.id == TypeId::kStruct) return Json::object();
  const std::string text = table::FormatLiteral(value, type);
  if (type.id == TypeId::kBinary || type.id == TypeId::kFixed) return ToHex(text);
  const auto* real = std::get_if<double>(&value);
  if ((real != nullptr && !std::isfinite(*real)) || table::ParseLiteral(text, type) != value) {
    Fail(sqlstate::kUnsupported, "Column '{}' cannot have the default {}", field.name, text);
  }
  if (real != nullptr) return *real;
  return type.id <= TypeId::kLong ? ParseJson(text) : Json(text);
}

Json TypeToJson(const Type& type);

Json FieldToJson(const Field& field) {
  Json json = {{"id", field.id},
               {"name", field.name},
               {"required", field.required},
               {"type", TypeToJson(field.type)}};
  if (!field.comment.empty()) json["doc"] = field.comment;
  if (!table::IsNull(field.initial_default)) {
    json["initial-default"] = DefaultToJson(field.initial_default, field);
  }
  if (!table::IsNull(field.write_default)) {
    json["write-default"] = DefaultToJson(field.write_default, field);
  }
  return json;
}

Json TypeToJson(const Type& type) {
  for (const auto& [id, name] : kPlainTypes) {
    if (id == type.id) return name;
  }
  if (type.id == TypeId::kDecimal) return Format("decimal({}, {})", type.width, type.scale);
  if (type.id == TypeId::kFixed) return Format("fixed[{}]", type.width);
  if (type.id == TypeId::kStruct) {
    Json fields = Json::array();
    for (const Field& field : type.children) fields.push_back(FieldToJson(field));
    return {{"type", "struct"}, {"fields", std::move(fields)}};
  }
  Json json = {{"type", type.id == TypeId::kList ? "list" : "map"}};
  for (const Field& part : type.children) {
    json[part.name + "-id"] = part.id;
    json[part.name] = TypeToJson(part.type);
    if (part.name != "key") json[part.name + "-required"] = part.required;
  }
  return json;
}

}  // namespace

table::Schema SchemaFromJson(const Json& json) {
  table::Schema schema;
  for (const Json& field : ArrayMember(json, "fields")) {
    schema.fields.push_back(FieldFromJson(field));
  }
  if (schema.fields.empty()) Fail(sqlstate::kUnsupported, "its schema has no columns");
  for (const Json& id : ArrayMember(json, "identifier-field-ids")) {
    schema.key_ids.push_back(As<int>(id, "identifier-field-ids"));
  }
  return schema;
}

Json SchemaToJson(const table::Schema& schema, int schema_id) {
  Json json = TypeToJson({.id = TypeId::kStruct, .children = schema.fields});
  json["schema-id"] = schema_id;
  if (!schema.key_ids.empty()) json["identifier-field-ids"] = schema.key_ids;
  return json;
}

std::vector<table::NameMapping> NameMappingFromJson(const Json& json) {
  std::vector<table::NameMapping> mappings;
  for (const Json& entry : json) {
    table::NameMapping& mapping = mappings.emplace_back();
    for (const Json& name : ArrayMember(entry, "names")) {
      mapping.names.push_back(As<std::string>(name, "names"));
    }
    mapping.field_id = GetOptional<int>(entry, "field-id");
    mapping.children = NameMappingFromJson(ArrayMember(entry, "fields"));
  }
  return mappings;
}

}  // namespace tarn::iceberg
