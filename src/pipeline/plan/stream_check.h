#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::pipeline {

// A flow runs its query on one batch at a time. That gives what the query would give on all the
// input only if no row's fate depends on another streamed row, so any other query is refused. In a
// bound plan, views and macros hide nothing. A stream's scan has the first table index after a
// mark.
void CheckNeedsNoState(const dd::LogicalOperator& plan, std::span<const idx_t> marks);

}  // namespace tarn::pipeline
