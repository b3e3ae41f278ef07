#pragma once

#include <optional>

#include "format/table/table.h"

namespace tarn::table {

struct Retention {
  std::optional<int64_t> max_age_ms;  // in the place of the table's own, but not of a branch's
  int64_t min_versions = 0;           // of the main branch, beside what the table asks for
  // Whether a version that would lose no file stays as long as its record. That reads the records.
  bool spares_whole_versions = true;
};

// The change that forgets the versions, branches and tags which are past their retention. It may
// be empty.
Change PlanExpiry(const Table& table, int64_t now_ms, const Retention& retention);

}  // namespace tarn::table
