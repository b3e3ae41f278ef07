#pragma once

#include <optional>

#include "table/table.h"

namespace tarn::table {

// The change that forgets the versions, branches and tags which are past their retention. It may
// be empty. `retain_ms` takes the place of the table's own maximum age, but not of a branch's.
Change PlanExpiry(const Table& table, int64_t now_ms, std::optional<int64_t> retain_ms);

}  // namespace tarn::table
