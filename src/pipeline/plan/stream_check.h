#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::pipeline {

// Refuses a query that would need state between batches. A flow runs its query on one batch at a
// time. That gives the same rows as one run on all the input only if no output row depends on
// several streamed rows, so aggregates, windows and the like are refused.
//
// `plan` is the bound plan, in which views and macros hide nothing. `bind_indexes` identify the
// streams: a stream's scan is the first scan whose table index is above one of them.
void CheckNeedsNoState(const dd::LogicalOperator& plan, std::span<const idx_t> bind_indexes);

}  // namespace tarn::pipeline
