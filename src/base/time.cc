#include "base/time.h"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <thread>

#include "base/error.h"
#include "base/ids.h"
#include "base/name_table.h"
#include "base/numbers.h"
#include "base/text.h"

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
    if (!IsDigit(c)) return false;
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
  // The exports of BigQuery, Snowflake and SQL Server put a space before the zone.
  if (Take(text, ' ') && (text == "UTC" || text == "GMT")) {
    text = {};
    return 0;
  }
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
  // std::chrono has only 16-bit years, but the calendar repeats every 400 years.
  constexpr int64_t kDaysPerCycle = 146'097;
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(days % kDaysPerCycle))};
  return {.year = int{date.year()} + days / kDaysPerCycle * 400,
          .month = static_cast<int>(unsigned{date.month()}),
          .day = static_cast<int>(unsigned{date.day()})};
}

std::string FormatDate(int64_t days) {
  const CivilDate day = CivilFromDays(days);
  return Format("{:0{}}-{:02}-{:02}", day.year, day.year < 0 ? 5 : 4, day.month, day.day);
}

std::string FormatTimeOfDay(int64_t units, bool nanos) {
  const int64_t per_second = nanos ? kNanosPerSecond : kNanosPerSecond / kNanosPerMicro;
  const int64_t second = units / per_second;
  return Format("{:02}:{:02}:{:02}.{:0{}}", second / 3600, second / 60 % 60, second % 60,
                units % per_second, nanos ? 9 : 6);
}

std::string FormatTimestamp(int64_t units, bool nanos, bool zoned) {
  const int64_t per_day = nanos ? kNanosPerDay : kNanosPerDay / kNanosPerMicro;
  const int64_t borrowed = units % per_day < 0 ? 1 : 0;
  return Format("{}T{}{}", FormatDate(units / per_day - borrowed),
                FormatTimeOfDay(units % per_day + borrowed * per_day, nanos),
                zoned ? "+00:00" : "");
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

std::optional<int64_t> MillisOfUnit(std::string_view name) {
  constexpr NameAndValue<int64_t> kUnits[] = {
      {"millisecond", 1},           {"second", 1'000},
      {"minute", kMillisPerMinute}, {"hour", 60 * kMillisPerMinute},
      {"day", kMillisPerDay},       {"week", 7 * kMillisPerDay}};
  std::string singular = Lower(name);
  if (singular.ends_with('s')) singular.pop_back();
  return ValueByName<int64_t>(kUnits, singular);
}

std::optional<int64_t> ParseDuration(std::string_view text) {
  constexpr NameAndValue<std::string_view> kSymbols[] = {
      {"ms", "millisecond"}, {"s", "second"}, {"m", "minute"}, {"h", "hour"}, {"d", "day"}};
  const std::optional<Quantity> quantity = ParseQuantity(text);
  if (!quantity || quantity->count > INT32_MAX) return std::nullopt;
  const auto& [count, unit] = *quantity;
  if (count == 0 && unit.empty()) return 0;
  const auto millis = MillisOfUnit(ValueByName<std::string_view>(kSymbols, unit).value_or(unit));
  if (!millis || *millis > kMillisPerDay) return std::nullopt;
  return count * *millis;
}

void BackOff(int attempt, int64_t took_ms, const std::function<bool()>& is_stopped) {
  constexpr int64_t kMaxWaitMs = 30'000;
  constexpr int64_t kStepMs = 50;
  const int64_t ceiling_ms = std::max<int64_t>(took_ms / 8, 2) << std::min(attempt, 8);
  int64_t left_ms = RandomPositive() % std::min(ceiling_ms, kMaxWaitMs);
  for (; left_ms > 0 && !(is_stopped && is_stopped()); left_ms -= kStepMs)
    std::this_thread::sleep_for(std::chrono::milliseconds(std::min(left_ms, kStepMs)));
}

std::optional<Timestamp> ParseTimestamp(std::string_view text) {
  const auto days = TakeDays(text);
  if (!days) return std::nullopt;
  Timestamp timestamp{
      .nanos = Int128{*days} * kNanosPerDay, .has_time = !text.empty(), .has_offset = false};
  if (!timestamp.has_time) return timestamp;
  const auto time = Take(text, 'T') || Take(text, ' ') ? TakeTime(text) : std::nullopt;
  if (!time) return std::nullopt;
  timestamp.nanos += *time;
  if (text.empty()) return timestamp;
  const auto offset = TakeOffset(text);
  if (!offset || !text.empty()) return std::nullopt;
  timestamp.nanos -= *offset;
  timestamp.has_offset = true;
  return timestamp;
}

std::optional<int64_t> ParseTimeOfDay(std::string_view text) {
  const auto nanos = TakeTime(text);
  return text.empty() ? nanos : std::nullopt;
}

}  // namespace tarn
