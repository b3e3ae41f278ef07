#pragma once

#include "pipeline/plan/graph.h"
#include "sql/outcome.h"
#include "tarn/pipeline.h"

// Two looks at a pipeline that write nothing.
namespace tarn::pipeline {

// Rehearses every flow without rows. The session is left seeing the tables that they would make.
std::vector<FlowPlan> Check(ClientContext& context, const Graph& graph);

// As Pipeline::Status.
sql::Outcome Status(ClientContext& context, const Graph& graph);

}  // namespace tarn::pipeline
