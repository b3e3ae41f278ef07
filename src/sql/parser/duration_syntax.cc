#include "sql/parser/duration_syntax.h"

#include "base/error.h"
#include "base/text.h"

namespace tarn::sql {

int64_t ParseDuration(const Syntax& duration, int64_t least) {
  constexpr std::pair<std::string_view, int64_t> kUnits[] = {
      {"minute", 60'000}, {"hour", 3'600'000}, {"day", 86'400'000}};
  const std::string unit = duration.Words().back();
  for (const auto& [name, millis] : kUnits) {
    if (Lower(unit) == name || Lower(unit) == Format("{}s", name)) {
      return duration.Integer(least, INT32_MAX, unit) * millis;
    }
  }
  Fail(sqlstate::kSyntax, "A retention is in DAYS, HOURS or MINUTES, not {}", unit);
}

}  // namespace tarn::sql
