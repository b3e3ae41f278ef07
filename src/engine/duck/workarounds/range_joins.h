#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::duck {

// Works around a bug in DuckDB 2.0.0's range join. That join matches rows on two inequalities, then
// tests any further comparisons, and then any arbitrary condition. If a join has both of the last
// two, DuckDB records the wrong rows as matched, which is harmless only in an inner join. This
// optimiser pass makes the further comparisons part of the arbitrary condition.
void RegisterRangeJoinRepair(dd::DatabaseInstance& db);

}  // namespace tarn::duck
