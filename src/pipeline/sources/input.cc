#include "pipeline/sources/input.h"

#include "base/numbers.h"
#include "base/text.h"

namespace tarn::pipeline {

uint64_t MaxBatchBytes(const OptionMap& options, const char* default_size) {
  const std::string text = FindText(options, "max_bytes").value_or(default_size);
  const int64_t bytes = ParseSize(text).value_or(0);
  // A unit needs its B here, since '5m' means five minutes in the option 'min_age'.
  const bool has_whole_unit = ParseInteger(Trim(text)) || Lower(Trim(text)).ends_with('b');
  if (bytes == 0 || !has_whole_unit) FailOption("max_bytes", "a size such as '256MB'", text);
  return bytes;
}

}  // namespace tarn::pipeline
