#pragma once

#include "pipeline/plan/graph.h"

namespace tarn::pipeline {

// Parses a pipeline's SQL files into a graph. The files' SET and USE statements take effect in the
// session.
Graph Load(ClientContext& context, const std::vector<std::string>& files);

}  // namespace tarn::pipeline
