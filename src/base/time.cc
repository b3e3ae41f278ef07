#include "base/time.h"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <thread>

#include "base/ids.h"

namespace tarn {
namespace {

// Each Take function consumes what it recognises from the front of `text`.

bool Take(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

bool TakeNumber(std::string_view& text, size_t digits, int maximum, int& number) {
  if (text.size() < digits) return false;
  number = 0;
  for (const char c : text.substr(0, digits)) {
    if (c < '0' || c > '9') return false;
    number = number * 10 + (c - '0');
  }
  text.remove_prefix(digits);
  return number <= maximum;
}

std::optional<int64_t> TakeDays(std::string_view& text) {
  int year = 0;
  int month = 0;
  int day = 0;
  if (!TakeNumber(text, 4, 9999, year) || !Take(text, '-') || !TakeNumber(text, 2, 12, month) ||
      !Take(text, '-') || !TakeNumber(text, 2, 31, day)) {
    return std::nullopt;
  }
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count();
}

std::optional<int64_t> TakeTime(std::string_view& text) {
  int hour = 0;
  int minute = 0;
  int second = 0;
  if (!TakeNumber(text, 2, 23, hour) || !Take(text, ':') || !TakeNumber(text, 2, 59, minute)) {
    return std::nullopt;
  }
  const bool has_seconds = Take(text, ':');
  if (has_seconds && !TakeNumber(text, 2, 59, second)) return std::nullopt;
  int64_t nanos = ((hour * 60 + minute) * 60 + second) * kNanosPerSecond;
  if (has_seconds && Take(text, '.')) {
    int64_t unit = kNanosPerSecond;
    for (int digit = 0; unit > 1 && TakeNumber(text, 1, 9, digit);) {
      unit /= 10;
      nanos += digit * unit;
    }
    if (unit == kNanosPerSecond) return std::nullopt;
  }
  return nanos;
}

std::optional<int64_t> TakeOffset(std::string_view& text) {
  if (Take(text, 'Z')) return 0;
  const bool west = Take(text, '-');
  int hours = 0;
  int minutes = 0;
  if ((!west && !Take(text, '+')) || !TakeNumber(text, 2, 23, hours)) return std::nullopt;
  if ((Take(text, ':') || !text.empty()) && !TakeNumber(text, 2, 59, minutes)) return std::nullopt;
  const int64_t nanos = kNanosPerSecond * 60 * (hours * 60 + minutes);
  return west ? -nanos : nanos;
}

}  // namespace

CivilDate CivilFromDays(int64_t days) {
  // std::chrono has only 16-bit years, but the calendar repeats every 400.
  constexpr int64_t kDaysPerCycle = 146'097;
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(days % kDaysPerCycle))};
  return {int{date.year()} + days / kDaysPerCycle * 400, static_cast<int>(unsigned{date.month()}),
          static_cast<int>(unsigned{date.day()})};
}

int64_t NowMillis() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

std::string FormatMillis(int64_t millis) {
  const time_t seconds = millis / 1000 - (millis % 1000 < 0 ? 1 : 0);
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  return Format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:03}+00", parts.tm_year + 1900,
                parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                (millis % 1000 + 1000) % 1000);
}

void BackOff(int attempt) {
  const int64_t ceiling_ms = int64_t{2} << std::min(attempt, 8);
  std::this_thread::sleep_for(std::chrono::milliseconds(RandomPositive() % ceiling_ms));
}

std::optional<Moment> ParseMoment(std::string_view text) {
  const auto days = TakeDays(text);
  if (!days) return std::nullopt;
  Moment moment{Int128{*days} * kNanosPerDay, !text.empty(), false};
  if (!moment.has_time) return moment;
  const auto time = Take(text, 'T') || Take(text, ' ') ? TakeTime(text) : std::nullopt;
  if (!time) return std::nullopt;
  moment.nanos += *time;
  if (text.empty()) return moment;
  const auto offset = TakeOffset(text);
  if (!offset || !text.empty()) return std::nullopt;
  moment.nanos -= *offset;
  moment.has_offset = true;
  return moment;
}

std::optional<int64_t> ParseTimeOfDay(std::string_view text) {
  const auto nanos = TakeTime(text);
  return text.empty() ? nanos : std::nullopt;
}

}  // namespace tarn
