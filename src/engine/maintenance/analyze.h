#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/files/statistics.h"

namespace tarn::engine {

// Measures the columns of plain types, in one pass over the table and in fixed memory.
table::Statistics Analyze(ClientContext& context, const table::TablePtr& table);

}  // namespace tarn::engine
