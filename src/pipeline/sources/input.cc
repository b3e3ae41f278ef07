#include "pipeline/sources/input.h"

#include "base/numbers.h"

namespace tarn::pipeline {

uint64_t MaxBatchBytes(const OptionMap& options) {
  const std::string text = FindText(options, "max_bytes").value_or("1GB");
  const int64_t bytes = ParseSize(text).value_or(0);
  if (bytes == 0) FailOption("max_bytes", "a size such as '256MB'", text);
  return bytes;
}

}  // namespace tarn::pipeline
