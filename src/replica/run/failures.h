#pragma once

#include "base/error.h"

namespace tarn::replica {

// Whether an error in one table's work fails the whole round, which is then tried again. If not,
// the caller stops that table. `failures` counts the table's transient errors in a row, since one
// that lasts must not hold the other tables back, nor make the source keep its log.
inline bool FailsRound(const Error& error, int& failures) {
  constexpr int kMaxFailures = 5;
  const std::string_view state = error.sqlstate();
  if (state == sqlstate::kConnectionFailed || state == sqlstate::kCancelled) return true;
  const bool is_transient =
      state.starts_with("40") || state.starts_with("53") || state == sqlstate::kIo;
  return is_transient && ++failures < kMaxFailures;
}

}  // namespace tarn::replica
