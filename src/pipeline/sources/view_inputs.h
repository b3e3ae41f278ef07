#pragma once

#include "pipeline/plan/graph.h"
#include "pipeline/sources/input.h"

namespace tarn::pipeline {

// It differs whenever a materialized view's definition does, or the rows of something that it
// names.
std::string DigestOfInputs(ClientContext& context, const Flow& view);

// What has come into those since it was last computed.
Backlog InputsSince(ClientContext& context, const Flow& view, int64_t computed_ms);

}  // namespace tarn::pipeline
