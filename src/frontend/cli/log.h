#pragma once

#include <utility>

#include "tarn/error.h"
#include "tarn/result.h"

namespace tarn::cli {

// Summaries, warnings and errors, on standard error: as text, or as one JSON object a line.
class Log {
 public:
  // More members for such an object. Their values are JSON.
  using Fields = std::vector<std::pair<std::string, std::string>>;

  explicit Log(bool as_json) : as_json_(as_json) {}
  bool is_json() const { return as_json_; }

  void Tell(const std::string& message, const Fields& fields) const;
  void Warn(const std::string& warning, const Fields& fields) const;
  void Report(const Error& error, Fields fields = {}) const;

  void Report(const Result& result) const;
  // Its warnings from `first` on.
  void Warn(const Result& result, size_t first) const;

 private:
  bool as_json_;
};

}  // namespace tarn::cli
