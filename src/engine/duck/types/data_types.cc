#include "engine/duck/types/data_types.h"

#include "base/numbers.h"
#include "base/text.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::duck {
namespace {

// Several DuckDB types may map to one DataType. ToDuck uses the first row for each DataType.
constexpr std::pair<DataType::Id, LogicalTypeId> kScalars[] = {
    {DataType::kUnknown, LogicalTypeId::UNKNOWN},
    {DataType::kUnknown, LogicalTypeId::INVALID},
    {DataType::kBoolean, LogicalTypeId::BOOLEAN},
    {DataType::kSmallInt, LogicalTypeId::SMALLINT},
    {DataType::kSmallInt, LogicalTypeId::TINYINT},
    {DataType::kSmallInt, LogicalTypeId::UTINYINT},
    {DataType::kInteger, LogicalTypeId::INTEGER},
    {DataType::kInteger, LogicalTypeId::USMALLINT},
    {DataType::kBigInt, LogicalTypeId::BIGINT},
    {DataType::kBigInt, LogicalTypeId::UINTEGER},
    {DataType::kFloat, LogicalTypeId::FLOAT},
    {DataType::kDouble, LogicalTypeId::DOUBLE},
    {DataType::kDecimal, LogicalTypeId::HUGEINT},
    {DataType::kDecimal, LogicalTypeId::UHUGEINT},
    {DataType::kDecimal, LogicalTypeId::UBIGINT},
    {DataType::kDecimal, LogicalTypeId::BIGNUM},
    {DataType::kText, LogicalTypeId::VARCHAR},
    {DataType::kBlob, LogicalTypeId::BLOB},
    {DataType::kUuid, LogicalTypeId::UUID},
    {DataType::kDate, LogicalTypeId::DATE},
    {DataType::kTime, LogicalTypeId::TIME},
    {DataType::kTime, LogicalTypeId::TIME_NS},
    {DataType::kTimestamp, LogicalTypeId::TIMESTAMP},
    {DataType::kTimestamp, LogicalTypeId::TIMESTAMP_SEC},
    {DataType::kTimestamp, LogicalTypeId::TIMESTAMP_MS},
    {DataType::kTimestamp, LogicalTypeId::TIMESTAMP_NS},
    {DataType::kTimestampTz, LogicalTypeId::TIMESTAMP_TZ},
    {DataType::kTimestampTz, LogicalTypeId::TIMESTAMP_TZ_NS},
    {DataType::kInterval, LogicalTypeId::INTERVAL}};

DataType Nested(DataType::Id id, const Types& children) {
  DataType nested{id};
  for (const LogicalType& child : children) nested.children.push_back(ToDataType(child));
  return nested;
}

}  // namespace

DataType ToDataType(const LogicalType& type) {
  if (IsVariant(type) || type.id() == LogicalTypeId::VARIANT) return {DataType::kVariant};
  if (type.IsJSONType()) return {DataType::kJson};
  switch (type.id()) {
    case LogicalTypeId::DECIMAL:
      return {.id = DataType::kDecimal,
              .precision = dd::DecimalType::GetWidth(type),
              .scale = dd::DecimalType::GetScale(type)};
    case LogicalTypeId::LIST:
      return Nested(DataType::kList, {dd::ListType::GetChildType(type)});
    case LogicalTypeId::ARRAY:
      return Nested(DataType::kList, {dd::ArrayType::GetChildType(type)});
    case LogicalTypeId::MAP:
      return Nested(DataType::kMap, {dd::MapType::KeyType(type), dd::MapType::ValueType(type)});
    case LogicalTypeId::STRUCT:
    case LogicalTypeId::TUPLE: {
      Types fields;
      for (const auto& field : dd::StructType::GetChildTypes(type)) fields.push_back(field.second);
      return Nested(DataType::kStruct, fields);
    }
    default:
      for (const auto& [ours, theirs] : kScalars) {
        if (theirs == type.id()) return {ours};
      }
      return {DataType::kText};
  }
}

LogicalType ToDuck(const DataType& type) {
  if (type.id == DataType::kVariant) return VariantType();
  if (type.id == DataType::kJson) return LogicalType::JSON();
  if (type.id == DataType::kList && type.children.size() == 1)
    return LogicalType::LIST(ToDuck(type.children[0]));
  if (type.id == DataType::kDecimal) {
    if (type.precision == 0) return LogicalType::DECIMAL(18, 3);
    if (type.precision > 38 || type.scale < 0 || type.scale > type.precision)
      Fail(sqlstate::kBadParameter, "There is no DECIMAL({}, {})", type.precision, type.scale);
    return LogicalType::DECIMAL(type.precision, type.scale);
  }
  for (const auto& [ours, theirs] : kScalars) {
    if (ours == type.id) return theirs;
  }
  Fail(sqlstate::kUnsupported, "A parameter cannot be declared as a struct or a map");
}

Value ToDecimal(const std::string& text) {
  constexpr int kDigits = 38;
  const size_t exponent_at = std::min(text.find_first_of("eE"), text.size());
  const size_t point = text.find('.');
  const int64_t exponent =
      exponent_at < text.size() ? ParseInteger(text.substr(exponent_at + 1)).value_or(0) : 0;
  const int64_t decimals = point < exponent_at ? static_cast<int64_t>(exponent_at - point - 1) : 0;
  const int scale =
      std::clamp<int64_t>(decimals - std::clamp<int64_t>(exponent, -9999, 9999), 0, kDigits);
  const std::optional<Int128> unscaled = ParseDecimal(text, kDigits, scale);
  if (!unscaled) {
    const std::optional<double> real = ParseFloat<double>(text);
    if (real && !std::isfinite(*real)) return Value::DOUBLE(*real);
    Fail(sqlstate::kBadCast, "'{}' is not a decimal of at most {} digits", Excerpt(text), kDigits);
  }
  int precision = std::min(scale + 1, kDigits);
  while (std::max(*unscaled, -*unscaled) >= PowerOfTen(precision)) ++precision;
  return Value(FormatDecimal(*unscaled, scale))
      .DefaultCastAs(LogicalType::DECIMAL(precision, scale));
}

}  // namespace tarn::duck
