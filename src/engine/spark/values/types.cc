#include "engine/spark/values/types.h"

#include "base/error.h"
#include "base/text.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::spark {
namespace {

bool IsDateOrTimestamp(const LogicalType& type) { return IsDate(type) || IsTimestamp(type); }

LogicalType WiderNumber(const LogicalType& left, const LogicalType& right) {
  if (IsFloating(left) || IsFloating(right)) return LogicalType::DOUBLE;
  if (IsInteger(left) && IsInteger(right)) return left.id() < right.id() ? right : left;
  const LogicalType a = AsDecimal(left);
  const LogicalType b = AsDecimal(right);
  const int whole = std::max(PrecisionOf(a) - ScaleOf(a), PrecisionOf(b) - ScaleOf(b));
  const int scale = std::min(std::max(ScaleOf(a), ScaleOf(b)), kMaxPrecision - whole);
  return LogicalType::DECIMAL(whole + scale, scale);
}

std::optional<LogicalType> PromotedString(const LogicalType& other) {
  if (IsInteger(other)) return LogicalType(LogicalType::BIGINT);
  if (IsNumber(other)) return LogicalType(LogicalType::DOUBLE);
  if (other.IsNested() || IsInterval(other) || duck::IsVariant(other)) return std::nullopt;
  return other;
}

std::optional<LogicalType> WiderNested(const LogicalType& left, const LogicalType& right,
                                       bool promotes_strings) {
  Types parts = PartsOf(left);
  const Types others = PartsOf(right);
  if (parts.size() != others.size()) return std::nullopt;
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto wider = WiderType(parts[i], others[i], promotes_strings);
    if (!wider || (IsStruct(left) && !EqualsFolded(FieldName(left, i), FieldName(right, i))))
      return std::nullopt;
    parts[i] = *wider;
  }
  return WithParts(left, parts);
}

}  // namespace

bool IsBinary(const LogicalType& type) {
  return type.id() == LogicalTypeId::BLOB && !duck::IsVariant(type);
}

bool IsInteger(const LogicalType& type) {
  return type.id() >= LogicalTypeId::TINYINT && type.id() <= LogicalTypeId::BIGINT;
}

bool IsFloating(const LogicalType& type) {
  return type.id() == LogicalTypeId::FLOAT || type.id() == LogicalTypeId::DOUBLE;
}

bool IsNumber(const LogicalType& type) {
  return IsInteger(type) || IsFloating(type) || IsDecimal(type);
}

bool IsTimestamp(const LogicalType& type) {
  return type.id() == LogicalTypeId::TIMESTAMP || type.id() == LogicalTypeId::TIMESTAMP_TZ;
}

int ScaleOf(const LogicalType& type) {
  return IsDecimal(type) ? dd::DecimalType::GetScale(type) : 0;
}

LogicalType AsDecimal(const LogicalType& type) {
  switch (type.id()) {
    case LogicalTypeId::TINYINT:
      return LogicalType::DECIMAL(3, 0);
    case LogicalTypeId::SMALLINT:
      return LogicalType::DECIMAL(5, 0);
    case LogicalTypeId::INTEGER:
      return LogicalType::DECIMAL(10, 0);
    case LogicalTypeId::BIGINT:
      return LogicalType::DECIMAL(20, 0);
    default:
      return type;
  }
}

Types PartsOf(const LogicalType& type) {
  if (IsArray(type)) return {ElementOf(type)};
  if (IsMap(type)) return {dd::MapType::KeyType(type), dd::MapType::ValueType(type)};
  Types parts;
  if (!IsStruct(type)) return parts;
  for (const auto& [name, field] : dd::StructType::GetChildTypes(type)) parts.push_back(field);
  return parts;
}

LogicalType WithParts(const LogicalType& type, const Types& parts) {
  if (IsArray(type)) return LogicalType::LIST(parts[0]);
  if (IsMap(type)) return LogicalType::MAP(parts[0], parts[1]);
  auto fields = dd::StructType::GetChildTypes(type);
  for (size_t i = 0; i < parts.size(); ++i) fields[i].second = parts[i];
  return LogicalType::STRUCT(std::move(fields));
}

const std::string& FieldName(const LogicalType& type, size_t position) {
  return dd::StructType::GetChildName(type, position).GetIdentifierName();
}

std::optional<size_t> FindExactField(const LogicalType& type, std::string_view name) {
  const auto& fields = dd::StructType::GetChildTypes(type);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].first.GetIdentifierName() == name) return i;
  }
  return std::nullopt;
}

int64_t IntervalFields::SizeOf(Field field) {
  constexpr std::array<int64_t, 6> kSizes = {12,
                                             1,
                                             dd::Interval::MICROS_PER_DAY,
                                             dd::Interval::MICROS_PER_HOUR,
                                             dd::Interval::MICROS_PER_MINUTE,
                                             dd::Interval::MICROS_PER_SEC};
  return kSizes.at(field);
}

IntervalFields IntervalFields::Of(const LogicalType& interval) {
  const std::vector<std::string> words = Split(interval.GetAlias(), ' ');
  const auto field = [](const std::string& name) {
    return static_cast<Field>(std::ranges::find(kNames, name) - kNames.begin());
  };
  return {.first = field(words.at(1)), .last = field(words.back())};
}

std::string IntervalFields::ToString() const {
  return first == last ? kNames.at(first) : Format("{} TO {}", kNames.at(first), kNames.at(last));
}

LogicalType IntervalFields::ToType() const {
  return LogicalType(LogicalType::INTERVAL).WithAlias("INTERVAL " + ToString());
}

std::string TypeName(const LogicalType& type) {
  static const std::map<LogicalTypeId, std::string> kNames = {
      {LogicalTypeId::SQLNULL, "void"},           {LogicalTypeId::INTEGER, "int"},
      {LogicalTypeId::VARCHAR, "string"},         {LogicalTypeId::BLOB, "binary"},
      {LogicalTypeId::TIMESTAMP_TZ, "timestamp"}, {LogicalTypeId::TIMESTAMP, "timestamp_ntz"}};
  if (duck::IsVariant(type)) return "variant";
  if (kNames.contains(type.id())) return kNames.at(type.id());
  if (IsInterval(type) && type.HasAlias()) return Lower(type.GetAlias());
  if (!IsArray(type) && !IsMap(type) && !IsStruct(type)) return Lower(type.ToString());
  std::vector<std::string> parts;
  for (const LogicalType& part : PartsOf(type))
    parts.push_back((IsStruct(type) ? FieldName(type, parts.size()) + ":" : "") + TypeName(part));
  return Format("{}<{}>", IsArray(type) ? "array" : (IsMap(type) ? "map" : "struct"),
                Join(parts, ","));
}

std::optional<LogicalType> SparkTypeOf(const LogicalType& type) {
  static const std::map<LogicalTypeId, LogicalType> kStandIns = {
      {LogicalTypeId::VARCHAR, LogicalType::VARCHAR},
      {LogicalTypeId::UUID, LogicalType::VARCHAR},
      {LogicalTypeId::ENUM, LogicalType::VARCHAR},
      {LogicalTypeId::UTINYINT, LogicalType::SMALLINT},
      {LogicalTypeId::USMALLINT, LogicalType::INTEGER},
      {LogicalTypeId::UINTEGER, LogicalType::BIGINT},
      {LogicalTypeId::UBIGINT, LogicalType::DECIMAL(20, 0)},
      {LogicalTypeId::HUGEINT, LogicalType::DECIMAL(kMaxPrecision, 0)},
      {LogicalTypeId::TIMESTAMP_SEC, LogicalType::TIMESTAMP},
      {LogicalTypeId::TIMESTAMP_MS, LogicalType::TIMESTAMP}};
  if (IsNumber(type) || IsVoid(type) || IsDateOrTimestamp(type) ||
      type.id() == LogicalTypeId::BOOLEAN || type.id() == LogicalTypeId::BLOB ||
      (IsInterval(type) && type.HasAlias()))
    return type;
  if (kStandIns.contains(type.id())) return kStandIns.at(type.id());
  Types parts = PartsOf(type);
  if (parts.empty()) return std::nullopt;
  for (LogicalType& part : parts) {
    const std::optional<LogicalType> seen = SparkTypeOf(part);
    if (!seen) return std::nullopt;
    part = *seen;
  }
  return WithParts(type, parts);
}

bool IsOrdered(const LogicalType& type) {
  return !IsMap(type) && !duck::IsVariant(type) && std::ranges::all_of(PartsOf(type), IsOrdered);
}

std::optional<LogicalType> WiderType(const LogicalType& left, const LogicalType& right,
                                     bool promotes_strings) {
  if (left == right || IsVoid(right)) return left;
  if (IsVoid(left)) return right;
  if (IsNumber(left) && IsNumber(right)) return WiderNumber(left, right);
  if (IsDateOrTimestamp(left) && IsDateOrTimestamp(right))
    return IsDate(left) || right.id() == LogicalTypeId::TIMESTAMP_TZ ? right : left;
  if (IsInterval(left) && IsInterval(right)) {
    const IntervalFields a = IntervalFields::Of(left);
    const IntervalFields b = IntervalFields::Of(right);
    if (a.counts_months() != b.counts_months()) return std::nullopt;
    return IntervalFields{.first = std::min(a.first, b.first), .last = std::max(a.last, b.last)}
        .ToType();
  }
  if (promotes_strings && (IsString(left) || IsString(right)))
    return PromotedString(IsString(left) ? right : left);
  if (left.IsNested() && left.id() == right.id()) return WiderNested(left, right, promotes_strings);
  return std::nullopt;
}

bool CastsImplicitly(const LogicalType& from, const LogicalType& to) {
  if (from == to || IsVoid(from)) return true;
  if (from.IsNested() || to.IsNested()) {
    return from.id() == to.id() && std::ranges::equal(PartsOf(from), PartsOf(to), CastsImplicitly);
  }
  return IsString(to) || (IsString(from) && !duck::IsVariant(to)) ||
         (IsNumber(from) && IsNumber(to)) || (IsDateOrTimestamp(from) && IsDateOrTimestamp(to));
}

}  // namespace tarn::spark
