#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

// Spark 2, and later versions in their LEGACY mode, store dates and timestamps as java.sql counts
// them: in the Julian calendar before 1582-10-15, and with each zone's present standard offset
// before 1900. Rebasing converts such a value to the value that has the same date and time of day
// in the proleptic Gregorian calendar, which Tarn uses.
namespace tarn {

// The first day on which dates need no rebasing, and the first on which timestamps need none. Both
// count days since 1970.
constexpr int64_t kFirstGregorianDay = -141'427;
constexpr int64_t kFirstDayOf1900 = -25'567;

constexpr std::string_view kSparkVersionKey = "org.apache.spark.version";
constexpr std::string_view kSparkLegacyKeyPrefix = "org.apache.spark.legacy";
// The first Spark version that writes every type in the Gregorian calendar by default.
constexpr std::string_view kGregorianSparkVersion = "3.1.0";

// Which of a Parquet or Avro file's values are in the legacy calendar.
struct LegacyCalendar {
  static LegacyCalendar Of(const std::map<std::string, std::string>& file_metadata);

  bool has_datetimes = false;  // Dates, and instants in milliseconds or microseconds.
  bool has_int96 = false;
  std::string zone;  // The writer's time zone, or empty if the file does not name it.
};

// Converts a legacy date to a Gregorian date. Both count days since 1970.
int64_t RebaseDays(int64_t legacy_days);

}  // namespace tarn
