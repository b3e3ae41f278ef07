#pragma once

#include "pipeline/plan/graph.h"
#include "tarn/pipeline.h"

namespace tarn::pipeline {

// Lets other threads watch a run and stop it. Thread-safe.
class Control {
 public:
  // Records which flow is running, and resets `rows`. An empty name means that no flow is running.
  void SetCurrentFlow(const std::string& flow);
  Pipeline::Activity activity() const;

  std::atomic<bool> stops = false;  // Set this to end the run after the current batch.
  std::atomic<int64_t> rows = 0;    // The rows that the current batch has read so far.

 private:
  mutable std::mutex mutex_;
  std::string flow_;
  int64_t started_ms_ = 0;
};

// Runs the graph's flows in dependency order, once or continuously. Implements Pipeline::Run.
std::vector<FlowReport> Run(ClientContext& context, const Graph& graph, const RunOptions& options,
                            Control& control);

}  // namespace tarn::pipeline
