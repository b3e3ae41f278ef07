#pragma once

#include "pipeline/plan/graph.h"
#include "sql/outcome.h"
#include "tarn/pipeline.h"

// The two commands that inspect a pipeline, and write nothing.
namespace tarn::pipeline {

// Does a dry run of every flow, without rows. The session is left seeing the tables that the flows
// would create. Implements Pipeline::Check.
std::vector<FlowPlan> Check(ClientContext& context, const Graph& graph);

// Returns a row for each flow, with its state and its backlog. Implements Pipeline::Status.
sql::Outcome Status(ClientContext& context, const Graph& graph);

}  // namespace tarn::pipeline
