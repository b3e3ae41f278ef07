#include "format/table/files/legacy_bounds.h"

#include <algorithm>

#include "base/floor_divide.h"
#include "base/legacy_calendar.h"
#include "base/time.h"

namespace tarn::table {

std::optional<ColumnStats> WidenForLegacyCalendar(const ColumnStats& stats, TypeId type) {
  const bool is_date = type == TypeId::kDate;
  if (!is_date && type != TypeId::kTimestamp && type != TypeId::kTimestampTz) return std::nullopt;
  const int64_t per_day = is_date ? 1 : kNanosPerDay / kNanosPerMicro;
  const int64_t first_modern = (is_date ? kFirstGregorianDay : kFirstDayOf1900) * per_day;
  const auto is_ancient = [&](const Literal& bound) {
    return std::holds_alternative<Int128>(bound) && std::get<Int128>(bound) < first_modern;
  };
  if (!is_ancient(stats.lower) && !is_ancient(stats.upper)) return std::nullopt;

  // A time zone's offset can change a timestamp's day, and with the day the difference between the
  // two calendars.
  const int64_t margin_days = is_date ? 1 : 3;
  const auto rebased = [&](const Literal& bound, int64_t margin) {
    const int64_t day = FloorDivide(static_cast<int64_t>(std::get<Int128>(bound)), per_day);
    return Literal(Int128{RebaseDays(day + margin) + margin} * per_day);
  };
  ColumnStats widened = stats;
  if (is_ancient(stats.lower))
    widened.lower = std::min(stats.lower, rebased(stats.lower, -margin_days));
  if (is_ancient(stats.upper))
    widened.upper = std::max(stats.upper, rebased(stats.upper, margin_days));
  return widened;
}

}  // namespace tarn::table
