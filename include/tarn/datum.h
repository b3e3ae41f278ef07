#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace tarn {

// A SQL type as programs see it. A SQL type that has no Id is reported as the nearest type that
// holds its values, or else as text.
struct DataType {
  enum Id : uint8_t {
    kUnknown,  // Only a parameter can have this type.
    kBoolean,
    kSmallInt,
    kInteger,
    kBigInt,
    kFloat,
    kDouble,
    kDecimal,
    kText,
    kBlob,
    kUuid,
    kDate,
    kTime,
    kTimestamp,
    kTimestampTz,
    kInterval,
    kJson,
    kVariant,
    kList,
    kStruct,
    kMap,
  };

  Id id = kUnknown;
  // A decimal's precision. It is 0 for a decimal that stands for an integer type which may not fit
  // 64 bits.
  int precision = 0;
  int scale = 0;
  // The types of a list's element, a struct's fields, or a map's key and value.
  std::vector<DataType> children;

  bool operator==(const DataType&) const = default;
};

// One value of a result or of a parameter. The nested structs are the alternatives of `value`, in
// which std::monostate is NULL. Times are truncated to microseconds.
struct Datum {
  struct Decimal {
    std::string text;
  };
  struct Blob {
    std::string bytes;
  };
  struct Uuid {
    std::string text;
  };
  // A JSON value, or a VARIANT as JSON text.
  struct Json {
    std::string text;
  };
  // Date and Timestamp count from 1970-01-01. Plus or minus the largest integer means infinity.
  struct Date {
    int32_t days;
  };
  struct Timestamp {
    int64_t micros;
    bool is_utc;
  };
  // A time of day, which counts from midnight.
  struct Time {
    int64_t micros;
  };
  struct Interval {
    int32_t months;
    int32_t days;
    int64_t micros;
  };
  struct List {
    std::vector<Datum> items;
  };
  struct Struct {
    std::vector<std::string> names;  // Empty for a tuple.
    std::vector<Datum> values;
  };
  struct Map {
    std::vector<Datum> keys;
    std::vector<Datum> values;
  };

  bool is_null() const { return value.index() == 0; }

  std::variant<std::monostate, bool, int64_t, double, std::string, Decimal, Blob, Uuid, Json, Date,
               Timestamp, Time, Interval, List, Struct, Map>
      value;
};

}  // namespace tarn
