#include "base/legacy_calendar.h"

#include "base/floor_divide.h"

namespace tarn {

LegacyCalendar LegacyCalendar::Of(const std::map<std::string, std::string>& file_metadata) {
  const auto version = file_metadata.find(std::string(kSparkVersionKey));
  if (version == file_metadata.end()) return {};
  const auto zone = file_metadata.find("org.apache.spark.timeZone");
  // Spark compares the versions as text too.
  return {.has_datetimes = version->second < "3.0.0" ||
                           file_metadata.contains("org.apache.spark.legacyDateTime"),
          .has_int96 = version->second < kGregorianSparkVersion ||
                       file_metadata.contains("org.apache.spark.legacyINT96"),
          .zone = zone == file_metadata.end() ? "" : zone->second};
}

// The calendars agree from March 200 to February 300. They drift apart by the leap day that the
// Gregorian calendar omits in three centuries out of four. A 29 February that only the Julian
// calendar has becomes 1 March, as in Spark.
int64_t RebaseDays(int64_t legacy_days) {
  constexpr int64_t kJulianMarchOfYearZero = -719'470;
  constexpr int64_t kDaysPerJulianCentury = 36'525;
  if (legacy_days >= kFirstGregorianDay) return legacy_days;
  const int64_t century = FloorDivide(legacy_days - kJulianMarchOfYearZero, kDaysPerJulianCentury);
  return legacy_days + 2 - century + FloorDivide(century, 4);
}

}  // namespace tarn
