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

  bool is_new = false;
  bool has_more = false;    // after this batch
  bool has_columns = true;  // false for files, before the first has come
  bool quarantines = false;
};

// What they have yet to read.
struct Backlog {
  void Age(int64_t millis) { oldest_ms = std::min(oldest_ms.value_or(millis), millis); }

  int64_t files = 0;
  int64_t bytes = 0;
  int64_t versions = 0;
  std::optional<int64_t> oldest_ms;
};

// A batch stops growing at its option 'max_bytes'.
uint64_t MostBytes(const OptionMap& options);

}  // namespace tarn::pipeline
