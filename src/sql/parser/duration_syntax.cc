#include "sql/parser/duration_syntax.h"

#include "base/error.h"
#include "base/time.h"

namespace tarn::sql {

int64_t ParseRetention(const Syntax& duration, int64_t min) {
  const std::string unit = duration.Words().back();
  const int64_t millis = MillisOfUnit(unit).value_or(0);
  if (millis < kMillisPerMinute || millis > kMillisPerDay)
    Fail(sqlstate::kSyntax, "A retention is in DAYS, HOURS or MINUTES, not {}", unit);
  return duration.Integer(min, INT32_MAX, unit) * millis;
}

}  // namespace tarn::sql
