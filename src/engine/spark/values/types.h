#pragma once

#include "engine/duck/duckdb.h"

// Spark's types as DuckDB's, and Spark's ANSI rules for combining them. Spark's TIMESTAMP is
// DuckDB's TIMESTAMP_TZ, and Spark's TIMESTAMP_NTZ is DuckDB's TIMESTAMP.
namespace tarn::spark {

constexpr int kMaxPrecision = 38;

inline bool IsVoid(const LogicalType& type) { return type.id() == LogicalTypeId::SQLNULL; }
inline bool IsString(const LogicalType& type) { return type.id() == LogicalTypeId::VARCHAR; }
inline bool IsDecimal(const LogicalType& type) { return type.id() == LogicalTypeId::DECIMAL; }
inline bool IsDate(const LogicalType& type) { return type.id() == LogicalTypeId::DATE; }
inline bool IsArray(const LogicalType& type) { return type.id() == LogicalTypeId::LIST; }
inline bool IsMap(const LogicalType& type) { return type.id() == LogicalTypeId::MAP; }
inline bool IsStruct(const LogicalType& type) { return type.id() == LogicalTypeId::STRUCT; }
inline bool IsInterval(const LogicalType& type) { return type.id() == LogicalTypeId::INTERVAL; }
bool IsBinary(const LogicalType& type);
bool IsInteger(const LogicalType& type);
bool IsFloating(const LogicalType& type);
bool IsNumber(const LogicalType& type);
// With or without a time zone.
bool IsTimestamp(const LogicalType& type);

inline int PrecisionOf(const LogicalType& decimal) { return dd::DecimalType::GetWidth(decimal); }
// The scale of a decimal, and 0 for any other type.
int ScaleOf(const LogicalType& type);
// The narrowest decimal that Spark uses for every value of an integer type. A decimal is unchanged.
LogicalType AsDecimal(const LogicalType& type);

inline const LogicalType& ElementOf(const LogicalType& type) {
  return dd::ListType::GetChildType(type);
}
// The types of an array's element, of a map's key and value, or of a struct's fields.
Types PartsOf(const LogicalType& type);
LogicalType WithParts(const LogicalType& type, const Types& parts);
const std::string& FieldName(const LogicalType& type, size_t position);
// The position of the field that has exactly this name. JSON's keys, unlike SQL's names, have case.
std::optional<size_t> FindExactField(const LogicalType& type, std::string_view name);

// The fields of an interval type, as in DAY TO SECOND. Spark's intervals count either months or
// microseconds, never both.
struct IntervalFields {
  enum Field : uint8_t { kYear, kMonth, kDay, kHour, kMinute, kSecond };
  static constexpr std::array kNames = {"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"};

  // The months or microseconds in one unit of `field`.
  static int64_t SizeOf(Field field);
  static IntervalFields Of(const LogicalType& interval);

  bool counts_months() const { return last <= kMonth; }
  std::string ToString() const;
  LogicalType ToType() const;

  Field first;
  Field last;
};

// The type as Spark writes it, in lower case: array<struct<a:int>>.
std::string TypeName(const LogicalType& type);

// The type as which Spark would see a value of Tarn's, such as a string for a UUID. Returns nothing
// if Spark has no such type.
std::optional<LogicalType> SparkTypeOf(const LogicalType& type);

// Whether Spark can compare and sort values of the type.
bool IsOrdered(const LogicalType& type);

// The type to which Spark converts two values that meet, as the branches of a CASE do. A string
// takes the other value's type only if `promotes_strings` is set.
std::optional<LogicalType> WiderType(const LogicalType& left, const LogicalType& right,
                                     bool promotes_strings = true);

// Whether Spark converts an argument of type `from` to a parameter of type `to` without a CAST.
bool CastsImplicitly(const LogicalType& from, const LogicalType& to);

}  // namespace tarn::spark
