#include "engine/files/debezium/connect_types.h"

#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"
#include "format/table/schema/evolution.h"
#include "format/table/schema/literal_text.h"

namespace tarn::files::debezium {
namespace {

using table::Type;
using table::TypeId;

constexpr int64_t kNanosPerMilli = 1'000'000;

std::optional<ConnectType> ByName(const std::string& name) {
  static const std::map<std::string, ConnectType> kNamed = {
      {"io.debezium.time.Date", {{TypeId::kDate}, ConnectType::kCount, kNanosPerDay}},
      {"io.debezium.time.Time", {{TypeId::kTime}, ConnectType::kCount, kNanosPerMilli}},
      {"io.debezium.time.MicroTime", {{TypeId::kTime}, ConnectType::kCount, kNanosPerMicro}},
      {"io.debezium.time.NanoTime", {{TypeId::kTime}, ConnectType::kCount, 1}},
      {"io.debezium.time.Timestamp", {{TypeId::kTimestamp}, ConnectType::kCount, kNanosPerMilli}},
      {"io.debezium.time.MicroTimestamp",
       {{TypeId::kTimestamp}, ConnectType::kCount, kNanosPerMicro}},
      {"io.debezium.time.NanoTimestamp", {{TypeId::kTimestampNs}, ConnectType::kCount, 1}},
      {"io.debezium.time.IsoDate", {{TypeId::kDate}, ConnectType::kIsoText}},
      {"io.debezium.time.IsoTime", {{TypeId::kTime}, ConnectType::kIsoText}},
      {"io.debezium.time.IsoTimestamp", {{TypeId::kTimestamp}, ConnectType::kIsoText}},
      {"io.debezium.time.ZonedTimestamp", {{TypeId::kTimestampTz}, ConnectType::kIsoText}},
      {"io.debezium.data.Uuid", {{TypeId::kUuid}}},
      {"io.debezium.data.Json", {{TypeId::kVariant}, ConnectType::kJsonText}},
      // The scale differs from value to value, so only text holds every value.
      {"io.debezium.data.VariableScaleDecimal",
       {.type = {TypeId::kString},
        .encoding = ConnectType::kScaledDecimal,
        .lacks_placeholder = true}},
      {"io.debezium.data.Bits",
       {.type = {TypeId::kBinary}, .encoding = ConnectType::kBytes, .lacks_placeholder = true}}};
  constexpr std::string_view kConnect = "org.apache.kafka.connect.data.";
  const auto found = kNamed.find(
      name.starts_with(kConnect) ? "io.debezium.time." + name.substr(kConnect.size()) : name);
  return found == kNamed.end() ? std::nullopt : std::optional(found->second);
}

ConnectType DecimalOf(const Json& field) {
  const auto parameters = StringMap(field, "parameters");
  const auto number = [&](const char* key, int64_t default_value) {
    return parameters.contains(key) ? ParseInteger(parameters.at(key)).value_or(default_value)
                                    : default_value;
  };
  const int64_t width = number("connect.decimal.precision", 38);
  const auto scale = static_cast<int>(std::clamp<int64_t>(number("scale", 0), -1000, 1000));
  const bool fits = width >= 1 && width <= 38 && scale >= 0 && scale <= width;
  return {fits ? Type{TypeId::kDecimal, static_cast<int>(width), scale}
               : Type{TypeId::kString, 0, scale},
          ConnectType::kDecimal};
}

std::string Bytes(const Json& value) {
  const auto bytes =
      value.is_string() ? FromBase64(value.get_ref<const std::string&>()) : std::nullopt;
  if (!bytes) Fail(sqlstate::kBadCast, "{} is not base64", Excerpt(value.dump()));
  return *bytes;
}

// PostgreSQL's infinity and -infinity become the last and the first value that every engine reads.
// PostgreSQL's driver writes them as the counts and years below, which differ between a snapshot
// and the stream.
std::optional<std::string> Infinity(std::string_view json, TypeId type) {
  constexpr std::array<std::string_view, 9> kLast = {
      "\"infinity", "9223372036825200", "9223372036854775807", "-2147472692",     "-622191234",
      "-622191233", "\"+294247-",       "\"+292278994-",       "\"-5877611-06-21"};
  constexpr std::array<std::string_view, 9> kFirst = {
      "\"-infinity", "-9223372036832400", "-9223372036854775808", "-2147472691",     "-625821272",
      "-625821271",  "\"-290308-",        "\"+292269055-",        "\"-5877611-06-22"};
  const bool is_date = type == TypeId::kDate;
  const auto matches = [&](std::string_view form) {
    if (!json.starts_with(form)) return false;
    // The shorter counts are days. A count of milliseconds may be given in microseconds.
    const std::string_view rest = json.substr(form.size());
    return form.starts_with('"') ||
           (is_date == (form.size() < 12) && (rest.empty() || rest == "000"));
  };
  if (type == TypeId::kTime) return std::nullopt;
  if (std::ranges::any_of(kLast, matches))
    return is_date ? "9999-12-31" : "9999-12-31T23:59:59.999999";
  if (std::ranges::any_of(kFirst, matches)) return is_date ? "0001-01-01" : "0001-01-01T00:00:00";
  return std::nullopt;
}

// Formats a time as SQL prints it, which is how a table without a TIME type stores times. MySQL's
// TIME is a duration, which may be negative or longer than a day.
std::string TimeText(Int128 nanos) {
  constexpr int64_t kNanosPerSecond = 1'000'000'000;
  const Int128 size = nanos < 0 ? -nanos : nanos;
  const auto seconds = static_cast<int64_t>(size / kNanosPerSecond);
  std::string fraction = Format(".{:09}", static_cast<int64_t>(size % kNanosPerSecond));
  fraction.erase(fraction.find_last_not_of(".0") + 1);
  return Format("{}{:02}:{:02}:{:02}{}", nanos < 0 ? "-" : "", seconds / 3600, seconds / 60 % 60,
                seconds % 60, fraction);
}

std::string TemporalText(int64_t count, const ConnectType& connect_type) {
  const Int128 nanos = Int128{count} * connect_type.nanos_per_unit;
  if (connect_type.type.id == TypeId::kTime) return TimeText(nanos);
  const auto value = table::TimestampToLiteral(
      {.nanos = nanos, .has_time = true, .has_offset = false}, connect_type.type.id);
  return value ? table::FormatLiteral(*value, connect_type.type) : std::to_string(count);
}

std::string BinaryOf(const ScanColumn& column, std::string text, BinaryText binary,
                     bool has_schema) {
  const auto refuse = [&](const char* advice) { return BadValue(column.field, text, advice); };
  // Without a schema, bytes are base64 too unless the connector was told otherwise.
  if (binary == BinaryText::kUnknown && !text.empty() && (has_schema || FromHex(text))) {
    throw refuse(
        " It may be base64 or hex. Give the source 'binary' = 'base64' or 'hex', as the "
        "connector's binary.handling.mode says.");
  }
  std::ranges::replace(text, '-', '+');  // as in base64-url-safe
  std::ranges::replace(text, '_', '/');
  const auto bytes = binary == BinaryText::kHex ? FromHex(text) : FromBase64(text);
  if (!bytes) throw refuse(binary == BinaryText::kHex ? " It is not hex." : " It is not base64.");
  return *bytes;
}

// Works out a value's encoding from its column's declared type, for an event without a schema.
// `type` is the column's type, or the type of its elements.
ConnectType Declared(const ScanColumn& column, const Type& type, std::string_view json) {
  if (type.id == TypeId::kList && json.starts_with('[')) {
    for (const Json& item : ParseJson(json)) {
      if (item.is_null()) continue;
      return {.type = type,
              .encoding = ConnectType::kList,
              .element = {Declared(column, type.children[0].type, item.dump())}};
    }
  }
  if (IsTemporal(type.id) && ParseInteger(json)) {
    if (type.id == TypeId::kDate || Infinity(json, type.id))
      return {type, ConnectType::kCount, kNanosPerDay};
    throw BadValue(column.field, json,
                   " The event has no schema to give its unit. Give the column the FORMAT "
                   "'epoch_millis', 'epoch_micros' or 'epoch_nanos' in the 'schema'.");
  }
  if (type.id == TypeId::kDecimal && json.starts_with('{'))
    return {type, ConnectType::kScaledDecimal};
  if (!json.starts_with('"')) return {};
  if (IsTemporal(type.id)) return {type, ConnectType::kIsoText};
  if (type.id == TypeId::kVariant) return {type, ConnectType::kJsonText};
  if (type.id != TypeId::kDecimal) return {};
  const std::string_view text = json.substr(1, json.size() - 2);
  if (!column.is_base64 && FromBase64(text)) {
    throw BadValue(column.field, text,
                   " The event has no schema to say how the value is encoded. If it is base64, at "
                   "the column's scale, give the column PROPERTIES {'base64' = 'true'} in the "
                   "'schema'; if it is digits, 'false'.");
  }
  return column.is_base64.value_or(false) ? ConnectType{type, ConnectType::kDecimal}
                                          : ConnectType();
}

std::optional<std::string> DecodeByConnectType(const ScanColumn& column,
                                               const ConnectType& connect_type,
                                               std::string_view json) {
  const TypeId wanted = column.field.type.id;
  // The source widens a real to a double by its exact value, and not by its shortest digits.
  if (connect_type.type.id == TypeId::kFloat && wanted == TypeId::kDouble &&
      !json.starts_with('"')) {
    if (const auto value = ParseFloat<float>(json)) return Format("{:.17e}", double{*value});
  }
  // A column that is declared as a number or as text takes the value as it is written.
  const bool is_text =
      connect_type.encoding == ConnectType::kBytes ||
      (connect_type.encoding == ConnectType::kIsoText && connect_type.type.id != TypeId::kTime);
  if (connect_type.encoding == ConnectType::kCount ? wanted <= TypeId::kLong
                                                   : is_text && wanted == TypeId::kString)
    return std::nullopt;
  if (wanted != TypeId::kVariant) return connect_type.Decode(json);
  if (is_text) return std::nullopt;
  const std::optional<std::string> text = connect_type.Decode(json);
  return text && IsTemporal(connect_type.type.id) ? Json(*text).dump() : text;
}

}  // namespace

bool IsTemporal(TypeId type) { return type >= TypeId::kDate && type <= TypeId::kTimestampTzNs; }

ConnectType ConnectType::Of(const Json& field) {
  const std::string name = GetOptional<std::string>(field, "name").value_or("");
  if (name == "org.apache.kafka.connect.data.Decimal") return DecimalOf(field);
  if (auto named = ByName(name)) return std::move(*named);
  static const std::map<std::string, TypeId> kPlainTypes = {
      {"boolean", TypeId::kBoolean}, {"int8", TypeId::kInt},      {"int16", TypeId::kInt},
      {"int32", TypeId::kInt},       {"int64", TypeId::kLong},    {"float", TypeId::kFloat},
      {"float32", TypeId::kFloat},   {"double", TypeId::kDouble}, {"float64", TypeId::kDouble},
      {"string", TypeId::kString}};
  const auto kind = Get<std::string>(field, "type");
  if (kPlainTypes.contains(kind)) return {{kPlainTypes.at(kind)}};
  if (kind == "bytes") return {{TypeId::kBinary}, kBytes};
  if (kind != "array") return {{TypeId::kVariant}};
  const Json& items = Member(field, "items");
  ConnectType item = Of(items);
  constexpr std::array kWithPlaceholder = {"string",
                                           "bytes",
                                           "int32",
                                           "int64",
                                           "io.debezium.data.Json",
                                           "io.debezium.data.Uuid",
                                           "io.debezium.time.Date",
                                           "org.apache.kafka.connect.data.Date"};
  const std::string item_kind =
      GetOptional<std::string>(items, "name").value_or(Get<std::string>(items, "type"));
  if (item.encoding == kBytes)
    item = {{TypeId::kString}};  // Lists are converted through JSON, which cannot hold bytes.
  return {.type = {.id = TypeId::kList, .children = {{0, "element", item.type}}},
          .encoding = item.encoding == kPlain ? kPlain : kList,
          .element = {item},
          .lacks_placeholder = std::ranges::count(kWithPlaceholder, item_kind) == 0};
}

std::optional<std::string> ConnectType::Decode(std::string_view json) const {
  switch (encoding) {
    case kPlain:
      return std::nullopt;
    case kCount: {
      if (auto end = Infinity(json, type.id)) return end;
      const auto count = ParseInteger(json);
      return count ? std::optional(TemporalText(*count, *this)) : std::nullopt;
    }
    case kIsoText: {
      const bool is_zoned = type.id == TypeId::kTimestampTz || type.id == TypeId::kTimestampTzNs;
      if (auto end = Infinity(json, type.id)) return *end + (is_zoned ? "Z" : "");
      // A value without a zone is written as if it were in UTC.
      if (is_zoned || !json.ends_with("Z\"")) return std::nullopt;
      return std::string(json.substr(1, json.size() - 3));
    }
    case kBytes:
      return Bytes(ParseJson(json));
    case kDecimal:
      return json.starts_with('"')
                 ? std::optional(FormatBigDecimal(Bytes(ParseJson(json)), type.scale))
                 : std::nullopt;
    case kScaledDecimal: {
      const Json parts = ParseJson(json);
      return FormatBigDecimal(Bytes(Member(parts, "value")), Get<int>(parts, "scale"));
    }
    case kJsonText:
      return json.starts_with('"') ? std::optional(ParseJson(json).get<std::string>())
                                   : std::nullopt;
    case kList: {
      if (element[0].encoding == kPlain) return std::nullopt;
      std::vector<std::string> items;
      for (const Json& item : ParseJson(json)) {
        const auto text = item.is_null() ? std::nullopt : element[0].Decode(item.dump());
        items.push_back(!text                              ? item.dump()
                        : element[0].encoding >= kJsonText ? *text
                                                           : Json(*text).dump());
      }
      return "[" + Join(items, ",") + "]";
    }
  }
  return std::nullopt;
}

std::optional<std::string> DecodeFor(const ScanColumn& column, const ConnectType* connect_type,
                                     std::string_view json, BinaryText binary) {
  const Type& type = column.field.type;
  if (json == "null") return std::nullopt;
  if (type.id == TypeId::kBinary && json.starts_with('"') &&
      (connect_type == nullptr || connect_type->encoding != ConnectType::kBytes))
    return BinaryOf(column, ParseJson(json).get<std::string>(), binary, connect_type != nullptr);
  if (column.pattern) return Infinity(json, type.id);
  const ConnectType declared =
      connect_type != nullptr ? ConnectType() : Declared(column, type, json);
  try {
    return connect_type != nullptr ? DecodeByConnectType(column, *connect_type, json)
                                   : declared.Decode(json);
  } catch (const Error& error) {
    throw BadValue(column.field, json, Format(" It cannot be decoded: {}", error.message()));
  }
}

Type Widened(const Type& stored, const Type& type) {
  if (table::Widens(stored, type)) return type;
  if (stored.id == TypeId::kList && type.id == TypeId::kList)
    return table::Widens(stored.children[0].type, type.children[0].type) ? type : stored;
  const bool is_integer = stored.id == TypeId::kInt || stored.id == TypeId::kLong;
  if (type.id != TypeId::kDecimal ||
      (stored.id != TypeId::kDecimal && !(is_integer && type.scale > 0)))
    return stored;
  const int stored_digits = !is_integer                 ? stored.width - stored.scale
                            : stored.id == TypeId::kInt ? 10
                                                        : 19;
  const int scale = std::max(stored.scale, type.scale);
  const int width = std::max(stored_digits, type.width - type.scale) + scale;
  return width <= 38 ? Type{TypeId::kDecimal, width, scale} : stored;
}

}  // namespace tarn::files::debezium
