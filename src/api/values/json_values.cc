#include "api/values/json_values.h"

#include "base/error.h"
#include "engine/duck/variant/vectors.h"
#include "tarn/result.h"

namespace tarn {

std::string JsonString(std::string_view text) {
  std::string json = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      json += {'\\', c};
    } else if (c == '\n') {
      json += "\\n";
    } else if (static_cast<unsigned char>(c) < ' ') {
      json += Format("\\u{:04x}", static_cast<int>(c));
    } else {
      json += c;
    }
  }
  return json + '"';
}

namespace api {
namespace {

using Jsons = std::vector<std::string>;

Jsons Scalars(ClientContext& context, Vector& values) {
  const LogicalType& type = values.GetType();
  const bool is_variant = duck::IsVariant(duck::ReplaceVariants(type, duck::VariantType()));
  const bool bare = is_variant || type.IsNumeric() || type.id() == LogicalTypeId::BOOLEAN;
  const Vector texts = ToText(context, values);
  Jsons jsons;
  for (const auto& entry : texts.Values<string_t>()) {
    std::string_view text = entry.IsValid() ? View(entry.GetValue()) : "";
    const bool is_quoted = !bare || text.ends_with("inf") || text.ends_with("nan");
    jsons.push_back(is_quoted ? JsonString(text) : WithLeadingZero(text));
  }
  return jsons;
}

Jsons StructsToJson(ClientContext& context, Vector& values) {
  const bool named = values.GetType().id() == LogicalTypeId::STRUCT;
  Jsons jsons(values.size(), named ? "{" : "[");
  auto& fields = dd::StructVector::GetEntries(values);
  for (size_t i = 0; i < fields.size(); ++i) {
    std::string prefix = i > 0 ? "," : "";
    if (named) {
      prefix +=
          JsonString(dd::StructType::GetChildName(values.GetType(), i).GetIdentifierName()) + ":";
    }
    const Jsons field = ToJson(context, fields[i]);
    for (size_t row = 0; row < jsons.size(); ++row) jsons[row] += prefix + field[row];
  }
  for (std::string& json : jsons) json += named ? '}' : ']';
  return jsons;
}

Jsons MapEntries(ClientContext& context, Vector& values) {
  Jsons entries = ToJson(context, dd::MapVector::GetKeys(values));
  const Jsons items = ToJson(context, dd::MapVector::GetValues(values));
  for (size_t i = 0; i < entries.size(); ++i) {
    if (!entries[i].starts_with('"')) entries[i] = JsonString(entries[i]);
    entries[i] += ":" + items[i];
  }
  return entries;
}

Jsons Collections(ClientContext& context, Vector& values) {
  const bool is_map = values.GetType().id() == LogicalTypeId::MAP;
  const Jsons items = is_map ? MapEntries(context, values)
                             : ToJson(context, dd::ListVector::GetChildMutable(values));
  Jsons jsons;
  for (const auto& entry : values.Values<dd::list_entry_t>()) {
    std::string& json = jsons.emplace_back(is_map ? "{" : "[");
    for (idx_t i = 0; entry.IsValid() && i < entry.GetValue().length; ++i) {
      json += (i > 0 ? "," : "") + items[entry.GetValue().offset + i];
    }
    json += is_map ? '}' : ']';
  }
  return jsons;
}

}  // namespace

Vector CastTo(ClientContext& context, Vector& values, const LogicalType& type) {
  Vector result = duck::NewVector(type, values.size());
  dd::VectorOperations::Cast(context, values, result, values.size());
  result.Flatten();
  return result;
}

std::string WithLeadingZero(std::string_view number) {
  const size_t first = number.starts_with('-') ? 1 : 0;
  return std::string(number).insert(first, number.substr(first).starts_with('.') ? "0" : "");
}

Vector WithVariantsAsJson(ClientContext& context, Vector& values) {
  // A cast would take the quotes off a variant that is a string.
  const LogicalType ours = duck::ReplaceVariants(values.GetType(), duck::VariantType());
  if (!duck::HasVariant(ours)) return Vector::Ref(values);
  return duck::Printable(CastTo(context, values, ours), duck::DepthLimit(context));
}

Vector ToText(ClientContext& context, Vector& values) {
  Vector printable = WithVariantsAsJson(context, values);
  return CastTo(context, printable, LogicalType::VARCHAR);
}

Jsons ToJson(ClientContext& context, Vector& values) {
  if (values.size() == 0) return {};
  values.Flatten();
  const LogicalType& type = values.GetType();
  Jsons jsons;
  if (type.id() == LogicalTypeId::ARRAY) {
    Vector list = CastTo(context, values, LogicalType::LIST(dd::ArrayType::GetChildType(type)));
    return ToJson(context, list);
  }
  if (dd::StructType::IsStruct(type) && type.id() != LogicalTypeId::VARIANT) {
    jsons = StructsToJson(context, values);
  } else if (type.InternalType() == dd::PhysicalType::LIST) {
    jsons = Collections(context, values);
  } else {
    jsons = Scalars(context, values);
  }
  for (size_t row = 0; row < jsons.size(); ++row) {
    if (FlatVector::IsNull(values, row)) jsons[row] = "null";
  }
  return jsons;
}

}  // namespace api
}  // namespace tarn
