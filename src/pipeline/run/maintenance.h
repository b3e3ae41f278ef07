#pragma once

#include "pipeline/plan/graph.h"
#include "pipeline/run/memory_budget.h"
#include "pipeline/sources/tables/readers.h"

// The maintenance of a table that a pipeline writes. Each function does nothing unless it is due.
namespace tarn::pipeline {

// Merges small files. Flows may commit to the table meanwhile.
void CompactTable(ClientContext& context, const Dataset& dataset, MemoryBudget& budget);

// Expires old versions, but keeps every version that any flow of the warehouse has yet to read. If
// a query that began at `read_since_ms` is still running, also keeps what that query may be
// reading.
void ExpireVersions(ClientContext& context, const Dataset& dataset, Readers& readers,
                    std::optional<int64_t> read_since_ms);

}  // namespace tarn::pipeline
