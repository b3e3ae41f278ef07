#include "sql/postgres/time_zone.h"

#include <re2/re2.h>

#include <cmath>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "engine/duck/duckdb.h"

namespace tarn::postgres {
namespace {

constexpr int kSecondsPerHour = 3'600;

// As in 05:30, or 05 for whole hours.
std::string FormatOffset(int minutes) {
  return Format("{:02}", minutes / 60) + (minutes % 60 != 0 ? Format(":{:02}", minutes % 60) : "");
}

PgTimeZone FixedZone(const std::string& value, double seconds_east) {
  const double seconds = std::round(std::abs(seconds_east));
  // The engine has no larger offset, and leaves an offset's seconds out when it prints a time.
  if (!(seconds < 24 * kSecondsPerHour) || std::fmod(seconds, 60) != 0) {
    Fail(sqlstate::kBadParameter,
         "The time zone '{}' must be a whole number of minutes from UTC, and less than 24 hours",
         Excerpt(value));
  }
  const int minutes = static_cast<int>(seconds) / 60;
  const char sign = seconds_east < 0 ? '-' : '+';
  const char posix_sign = seconds_east < 0 ? '+' : '-';
  return {.shown = Format("<{0}{2}>{1}{2}", sign, posix_sign, FormatOffset(minutes)),
          .in_engine = Format("GMT{}{:02}:{:02}", sign, minutes / 60, minutes % 60)};
}

double IntervalSeconds(const std::string& value, std::string_view text) {
  text = Trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  dd::interval_t interval{};
  std::string ignored;
  if (!dd::Interval::FromCString(text.data(), text.size(), interval, &ignored, true) ||
      interval.months != 0 || interval.days != 0) {
    Fail(sqlstate::kBadParameter, "The time zone {} must be an interval of hours and minutes",
         Excerpt(value));
  }
  return static_cast<double>(interval.micros) / dd::Interval::MICROS_PER_SEC;
}

}  // namespace

PgTimeZone ReadTimeZone(const std::string& value) {
  static const RE2 kInterval(R"((?i)interval\s*'([^']*)')");
  static const RE2 kHours(R"(\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?))");
  static const RE2 kPosix(
      R"((?:<[^>]{0,200}>|[^<\d,+-]{0,200})([+-]?)(\d{1,9})(?::([0-5]?\d)(?::([0-5]?\d))?)?)");
  if (std::string text; RE2::FullMatch(value, kInterval, &text))
    return FixedZone(value, IntervalSeconds(value, text));
  if (double hours = 0; RE2::FullMatch(value, kHours, &hours))
    return FixedZone(value, hours * kSecondsPerHour);

  std::string sign;
  double hours = 0;
  std::string minutes;
  std::string seconds;
  if (!RE2::FullMatch(value, kPosix, &sign, &hours, &minutes, &seconds)) {
    // The engine would read UTC+3:75 as three hours east.
    if (RE2::FullMatch(value, R"((?i)(?:UTC|GMT)[+-].*)"))
      Fail(sqlstate::kBadParameter, "The time zone '{}' has no valid offset", Excerpt(value));
    return {.in_engine = value};
  }
  // These zones are in the tz database, with POSIX's sign, and drivers look them up by name.
  if (RE2::FullMatch(value, R"((?i)Etc/GMT(?:[+-]?0|[+-][1-9]|[+-]1[0-2]|-1[34]))"))
    return {.in_engine = value};
  const double seconds_west =
      hours * kSecondsPerHour + static_cast<double>(ParseInteger(minutes).value_or(0) * 60 +
                                                    ParseInteger(seconds).value_or(0));
  return {.shown = dd::StringUtil::Upper(value),
          .in_engine = FixedZone(value, sign == "-" ? seconds_west : -seconds_west).in_engine};
}

}  // namespace tarn::postgres
