#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace tarn {

constexpr int64_t kNanosPerMicro = 1'000;
constexpr int64_t kNanosPerSecond = 1'000'000'000;
constexpr int64_t kNanosPerDay = 86'400 * kNanosPerSecond;

int64_t NowMillis();

// As in "2026-03-01 12:00:00.000+00".
std::string FormatMillis(int64_t millis);

constexpr int64_t kMillisPerMinute = 60'000;
constexpr int64_t kMillisPerDay = 86'400'000;

// The length of a unit from "millisecond" to "week". Its name may be plural, and in any case.
std::optional<int64_t> MillisOfUnit(std::string_view name);

// Reads a length of time such as "500ms", "5s", "15m", "2 hours" or "1d", in milliseconds.
std::optional<int64_t> ParseDuration(std::string_view text);

// Waits a random time, which grows with `attempt`, so that rivals do not collide again. It grows
// with what the attempt took too: against rivals as slow, a short wait would lose every time.
void BackOff(int attempt, int64_t took_ms = 0, const std::function<bool()>& is_stopped = {});

struct CivilDate {
  int64_t year;
  int month;  // from 1
  int day;    // from 1
};

// For any count of days since 1970 that fits 48 bits.
CivilDate CivilFromDays(int64_t days);

// ISO 8601, with every digit of the unit, which is microseconds unless `nanos`.
std::string FormatDate(int64_t days);
std::string FormatTimeOfDay(int64_t units, bool nanos);
std::string FormatTimestamp(int64_t units, bool nanos, bool zoned);

struct Timestamp {
  Int128 nanos;  // since 1970: in UTC if there is an offset, else on the wall clock
  bool has_time;
  bool has_offset;
};

// Reads ISO 8601: a date, then optionally 'T' or a space, a time of day and an offset.
std::optional<Timestamp> ParseTimestamp(std::string_view text);

// Reads hh:mm[:ss[.fraction]] as nanoseconds since midnight.
std::optional<int64_t> ParseTimeOfDay(std::string_view text);

}  // namespace tarn
