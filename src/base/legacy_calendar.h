#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

// Spark 2, and later versions in their LEGACY mode, store dates and timestamps as java.sql counts
// them: in the Julian calendar before 1582-10-15, and with each zone's present standard offset
// before 1900. Rebasing gives the count that has the same date and time of day in our calendar.
namespace tarn {

// Days since 1970, from which a date and a timestamp need no rebasing.
constexpr int64_t kFirstGregorianDay = -141'427;
constexpr int64_t kFirstDayOf1900 = -25'567;

constexpr std::string_view kSparkVersionKey = "org.apache.spark.version";
constexpr std::string_view kSparkLegacyKeyPrefix = "org.apache.spark.legacy";
// The first version that uses our calendar for every type, unless it is told otherwise.
constexpr std::string_view kGregorianSparkVersion = "3.1.0";

// Which of a Parquet or Avro file's values are in the legacy calendar.
struct LegacyCalendar {
  static LegacyCalendar Of(const std::map<std::string, std::string>& file_metadata);

  bool has_datetimes = false;  // dates, and instants in milliseconds or microseconds
  bool has_int96 = false;
  std::string zone;  // the writer's; empty if the file does not name it
};

int64_t RebaseDays(int64_t legacy_days);

}  // namespace tarn
