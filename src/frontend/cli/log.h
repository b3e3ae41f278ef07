#pragma once

#include <utility>

#include "tarn/error.h"
#include "tarn/result.h"

namespace tarn::cli {

// Prints summaries, warnings and errors on standard error, as text or as one JSON object on each
// line. Thread-safe.
class Logger {
 public:
  // Extra members of the JSON object, whose values are already JSON. Text output omits them.
  using Fields = std::vector<std::pair<std::string, std::string>>;

  // With `is_log`, each line of text begins with its time and its level. JSON always has both.
  Logger(bool as_json, bool is_log) : as_json_(as_json), is_log_(is_log) {}
  bool is_json() const { return as_json_; }

  void Info(const std::string& message, const Fields& fields) const;
  void Warn(const std::string& warning, const Fields& fields) const;
  void Report(const Error& error, Fields fields = {}) const;

  // Prints the result's warnings, and then its summary.
  void Report(const Result& result) const;
  // Prints the result's warnings from the index `first` on.
  void Warn(const Result& result, size_t first) const;

 private:
  void Print(const char* level, const std::string& heading, std::string_view message,
             const Fields& fields) const;

  bool as_json_;
  bool is_log_;
};

}  // namespace tarn::cli
