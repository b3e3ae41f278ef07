#pragma once

#include "pipeline/plan/plan.h"
#include "pipeline/plan/script_parser.h"
#include "tarn/pipeline.h"

namespace tarn::pipeline {

// Parses a pipeline's SQL files, and writes nothing. The session is left as Plan::Configure would
// leave it.
std::shared_ptr<const Plan> Load(ClientContext& context, const std::vector<std::string>& files,
                                 const ParameterValues& parameters);

// Returns the plan of a pipeline that has only this replica.
std::shared_ptr<const Plan> Load(ClientContext& context, const ReplicaOptions& replica);

}  // namespace tarn::pipeline
