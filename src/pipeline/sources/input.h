#pragma once

#include <optional>

#include "base/error.h"
#include "base/options.h"

// What the two kinds of input, files and tables, have in common.
namespace tarn::pipeline {

// What the streams of a flow have for its next batch.
struct BatchPlan {
  BatchPlan& operator+=(const BatchPlan& other) {
    is_new |= other.is_new;
    has_more |= other.has_more;
    has_columns &= other.has_columns;
    quarantines |= other.quarantines;
    return *this;
  }

  bool is_new = false;       // Whether there is input that the flow has not read.
  bool has_more = false;     // Whether input is left after this batch.
  bool has_columns = true;   // False for a stream of files until its first file has arrived.
  bool quarantines = false;  // Whether a stream sends its bad records to quarantine.
};

// The input that a flow has yet to read.
struct Backlog {
  // Lowers `oldest_ms` to the time of an unread file or version, if that time is older.
  void AddTimestamp(int64_t millis) { oldest_ms = std::min(oldest_ms.value_or(millis), millis); }

  int64_t files = 0;
  int64_t bytes = 0;
  int64_t versions = 0;
  std::optional<int64_t> oldest_ms;
};

// Returns the option 'max_bytes', which is the size at which a batch stops taking input.
uint64_t MaxBatchBytes(const OptionMap& options);

}  // namespace tarn::pipeline
