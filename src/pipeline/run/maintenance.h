#pragma once

#include "pipeline/plan/graph.h"
#include "pipeline/sources/readers.h"

namespace tarn::pipeline {

// Compacts a table that the pipeline writes, and expires the table's old versions, if either is
// due. Keeps every version that any flow of the warehouse has yet to read.
void MaintainTable(ClientContext& context, const Dataset& dataset, Readers& readers);

}  // namespace tarn::pipeline
