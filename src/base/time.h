#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"

// The clock, durations, and dates and times as text.
namespace tarn {

constexpr int64_t kNanosPerMicro = 1'000;
constexpr int64_t kNanosPerSecond = 1'000'000'000;
constexpr int64_t kNanosPerDay = 86'400 * kNanosPerSecond;

// Milliseconds since 1970, by the system clock.
int64_t NowMillis();

// Prints milliseconds since 1970 in UTC, as in "2026-03-01 12:00:00.000+00".
std::string FormatMillis(int64_t millis);

constexpr int64_t kMillisPerMinute = 60'000;
constexpr int64_t kMillisPerDay = 86'400'000;

// The milliseconds in a unit from "millisecond" to "week". The name may be plural, and its case
// does not matter.
std::optional<int64_t> MillisOfUnit(std::string_view name);

// Reads a length of time such as "500ms", "5s", "15m", "2 hours" or "1d", in milliseconds.
std::optional<int64_t> ParseDuration(std::string_view text);

// Sleeps for a random time before a retry, so that competing writers do not collide again. The time
// grows with `attempt`, and with `took_ms`, the length of the failed attempt: against equally slow
// writers, a short wait would lose every time. Returns early once `is_stopped` is true.
void BackOff(int attempt, int64_t took_ms = 0, const std::function<bool()>& is_stopped = {});

// A date in the proleptic Gregorian calendar.
struct CivilDate {
  int64_t year;
  int month;  // From 1.
  int day;    // From 1.
};

// `days` counts from 1970, and must fit 48 bits.
CivilDate CivilFromDays(int64_t days);

// These functions print ISO 8601. `units` are nanoseconds if `nanos` is set, and otherwise
// microseconds. The fraction of a second is printed with all 9 or 6 digits.
std::string FormatDate(int64_t days);
std::string FormatTimeOfDay(int64_t units, bool nanos);
std::string FormatTimestamp(int64_t units, bool nanos, bool zoned);

// A date or a timestamp that was parsed from text, and which optional parts the text had.
struct Timestamp {
  Int128 nanos;  // Since 1970: in UTC if the text had an offset, and otherwise in local time.
  bool has_time;
  bool has_offset;
};

// Reads ISO 8601: a date, then optionally 'T' or a space, a time of day and an offset.
std::optional<Timestamp> ParseTimestamp(std::string_view text);

// Reads hh:mm[:ss[.fraction]] as nanoseconds since midnight.
std::optional<int64_t> ParseTimeOfDay(std::string_view text);

}  // namespace tarn
