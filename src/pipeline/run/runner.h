#pragma once

#include "pipeline/plan/graph.h"
#include "tarn/pipeline.h"

namespace tarn::pipeline {

// What other threads may see of a run, and do to it.
class Control {
 public:
  // An empty name says that none is running.
  void Show(const std::string& flow);
  Pipeline::Activity activity() const;

  std::atomic<bool> stops = false;
  std::atomic<int64_t> rows = 0;

 private:
  mutable std::mutex mutex_;
  std::string flow_;
  int64_t started_ms_ = 0;
};

// As Pipeline::Run.
std::vector<FlowReport> Run(ClientContext& context, const Graph& graph, const RunOptions& options,
                            Control& control);

}  // namespace tarn::pipeline
