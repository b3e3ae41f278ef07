#pragma once

#include "tarn/error.h"
#include "tarn/result.h"

namespace tarn::cli {

// Summaries, warnings and errors, on standard error: as text, or as one JSON object a line.
class Log {
 public:
  explicit Log(bool as_json) : as_json_(as_json) {}

  void Report(const Result& result) const;
  void Report(const Error& error) const;

 private:
  bool as_json_;
};

}  // namespace tarn::cli
