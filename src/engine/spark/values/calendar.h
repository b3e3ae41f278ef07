#pragma once

#include "base/floor_divide.h"
#include "base/time.h"
#include "engine/duck/types/time_zone.h"
#include "engine/spark/values/types.h"

// Dates, times, zones and intervals as Spark has them from java.time. A date is a count of days
// since 1970. An instant and a local time are counts of microseconds.
namespace tarn::spark {

constexpr int64_t kSecond = dd::Interval::MICROS_PER_SEC;
constexpr int64_t kMinute = dd::Interval::MICROS_PER_MINUTE;
constexpr int64_t kHour = dd::Interval::MICROS_PER_HOUR;
constexpr int64_t kDay = dd::Interval::MICROS_PER_DAY;

constexpr int64_t FloorModulo(int64_t number, int64_t divisor) {
  return number - FloorDivide(number, divisor) * divisor;
}

// These fail if the result is outside the range of dates, or of timestamps.
int32_t CheckedDays(Int128 days);
int64_t CheckedMicros(Int128 micros);

// Returns nothing if there is no such date.
std::optional<int32_t> DateFrom(int64_t year, int64_t month, int64_t day);
int DaysInMonth(const CivilDate& date);
// A day that the new month lacks becomes its last day.
int32_t AddMonths(int64_t days, int64_t months);
// Monday is 0.
constexpr int WeekdayOf(int64_t days) { return static_cast<int>(FloorModulo(days + 3, 7)); }

constexpr std::array<std::string_view, 12> kMonthNames = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};
constexpr std::array<std::string_view, 7> kWeekdayNames = {
    "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};

// A region's time zone, or a fixed offset. It is cheap to copy, and thread-safe.
class Zone {
 public:
  static Zone OfSession(ClientContext& context);

  // Another zone, by any name or offset that Java accepts. Get fails if there is no such zone.
  std::optional<Zone> Find(std::string_view id) const;
  Zone Get(std::string_view id) const;
  Zone AtOffset(int64_t offset) const { return {db_, nullptr, offset}; }

  std::string name() const;
  bool is_utc() const { return region_ == nullptr && offset_ == 0; }

  int64_t OffsetAt(int64_t instant) const;
  int64_t ToLocal(int64_t instant) const {
    return CheckedMicros(Int128{instant} + OffsetAt(instant));
  }
  int32_t ToDate(int64_t instant) const { return CheckedDays(FloorDivide(ToLocal(instant), kDay)); }
  // A local time that the clocks skip moves forward by the length of the gap. One that happens
  // twice takes the offset `preferred` if it can, and is otherwise the earlier instant.
  int64_t ToInstant(int64_t local, std::optional<int64_t> preferred = std::nullopt) const;
  int64_t StartOf(int64_t days) const { return ToInstant(CheckedMicros(Int128{days} * kDay)); }

  // Adds months and then days on the calendar, and then microseconds on the clock.
  int64_t Add(int64_t instant, int64_t months, int64_t days, Int128 micros) const;

 private:
  Zone(dd::DatabaseInstance* db, const duck::TimeZone* region, int64_t offset)
      : db_(db), region_(region), offset_(offset) {}

  dd::DatabaseInstance* db_;
  const duck::TimeZone* region_;  // Null for a fixed offset.
  int64_t offset_;
};

// Reads the text that Spark casts to a date: a year, then optionally a month, a day and anything
// after a space or a T.
std::optional<int32_t> ReadDate(std::string_view text);

// A timestamp as it was written, with the zone that the text named, if any.
struct WrittenTimestamp {
  int64_t local;
  std::optional<Zone> zone;
};
// Reads the text that Spark casts to a timestamp. Refuses a time without a date, which Spark places
// on the current day.
std::optional<WrittenTimestamp> ReadTimestamp(std::string_view text, const Zone& session);

std::string PrintDate(int64_t days);
std::string PrintLocalTime(int64_t local);
// +05:30, with seconds only if there are any.
std::string PrintOffset(int64_t offset);
// INTERVAL '1 02:03' DAY TO MINUTE, from a count of months or of microseconds.
std::string PrintInterval(int64_t count, IntervalFields fields);

}  // namespace tarn::spark
