#pragma once

#include "pipeline/plan/graph.h"
#include "pipeline/sources/readers.h"

namespace tarn::pipeline {

// Compacts a table that the pipeline writes, and expires its versions, if either is due. It keeps
// every version that any flow of the warehouse has yet to read.
void MaintainTable(ClientContext& context, const Dataset& dataset, Readers& readers);

}  // namespace tarn::pipeline
