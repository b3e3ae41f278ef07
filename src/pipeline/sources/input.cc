#include "pipeline/sources/input.h"

#include "base/numbers.h"
#include "base/text.h"

namespace tarn::pipeline {

uint64_t MostBytes(const files::Options& options) {
  constexpr std::pair<std::string_view, int64_t> kUnits[] = {
      {"", 1}, {"kb", 1'000}, {"mb", 1'000'000}, {"gb", 1'000'000'000}};
  const std::string text = options.Text("max_bytes").value_or("1GB");
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const int64_t count = ParseInteger(text.substr(0, digits)).value_or(0);
  for (const auto& [unit, bytes] : kUnits) {
    if (EqualsFolded(Trim(text.substr(digits)), unit) && count > 0 && count <= INT64_MAX / bytes)
      return count * bytes;
  }
  Fail(sqlstate::kBadParameter, "The 'max_bytes' must be a size such as '256MB', not '{}'",
       Excerpt(text));
}

}  // namespace tarn::pipeline
