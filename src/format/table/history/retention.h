#pragma once

#include <optional>

#include "format/table/table.h"

namespace tarn::table {

// A caller's adjustments to the retention that a table's settings give.
struct Retention {
  // Overrides the table's maximum age of a version, but not a maximum that a branch sets.
  std::optional<int64_t> max_age_ms;
  // The main branch keeps at least this many versions, even if the table asks for fewer.
  int64_t min_versions = 0;
  // Whether a version whose expiry would free no file is kept for Settings::min_record_age_ms.
  // Finding such versions costs a read of their commit records.
  bool spares_whole_versions = true;
};

// The change that expires the versions, branches and tags which are past their retention. The
// change may be empty.
Change PlanExpiry(const Table& table, int64_t now_ms, const Retention& retention);

}  // namespace tarn::table
