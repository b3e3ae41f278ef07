#include "engine/files/debezium/mongodb.h"

#include "base/error.h"
#include "base/json.h"
#include "base/numbers.h"
#include "format/table/schema/literal_text.h"

namespace tarn::files::debezium {
namespace {

// The plain value of a wrapper such as {"$numberLong": "7"}, or nothing if the wrapper is unknown.
std::optional<Json> Unwrapped(const std::string& kind, const Json& value) {
  if (kind == "$date" && value.is_number_integer()) {
    return table::FormatLiteral(Int128{value.get<int64_t>()} * 1000,
                                {.id = table::TypeId::kTimestampTz});
  }
  if (!value.is_string()) return std::nullopt;
  const auto& text = value.get_ref<const std::string&>();
  if (kind == "$oid" || kind == "$date" || kind == "$numberDecimal") return value;
  if (kind == "$numberInt" || kind == "$numberLong") {
    if (const auto number = ParseInteger(text)) return *number;
  }
  if (kind != "$numberDouble") return std::nullopt;
  const std::optional<double> number = ParseFloat<double>(text);
  return number && std::isfinite(*number) ? Json(*number) : value;
}

void Unwrap(Json& value) {
  if (!value.is_structured()) return;
  for (Json& part : value) Unwrap(part);
  if (!value.is_object() || value.size() != 1) return;
  if (std::optional<Json> plain = Unwrapped(value.begin().key(), value.front()))
    value = std::move(*plain);
}

}  // namespace

std::string PlainDocument(std::string_view json_string) {
  try {
    Json document = ParseJson(As<std::string>(ParseJson(json_string), "document"));
    Unwrap(document);
    return document.dump();
  } catch (const Error& error) {
    Fail(sqlstate::kBadFile, "the event's document cannot be read: {}", error.message());
  }
}

}  // namespace tarn::files::debezium
