#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::duck {

// DuckDB 2.0.0 joins on two inequalities, then tests any further comparisons, then any other
// condition. With both of the last it notes the wrong rows as matched, which only an inner join
// can bear. This has the further comparisons tested as part of the other condition.
void RegisterRangeJoinRepair(dd::DatabaseInstance& db);

}  // namespace tarn::duck
