#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/files/statistics.h"

namespace tarn::engine {

// Computes the statistics for ANALYZE, in one pass over the table and in fixed memory. Nested and
// variant columns are skipped.
table::Statistics Analyze(ClientContext& context, const table::TablePtr& table);

}  // namespace tarn::engine
