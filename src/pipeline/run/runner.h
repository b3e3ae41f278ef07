#pragma once

#include "pipeline/plan/plan.h"
#include "pipeline/status/flow_board.h"

namespace tarn::pipeline {

// Lets other threads, and signal handlers, steer a run and watch it.
struct Control {
  std::atomic<bool> stops = false;    // Set this to end the run after the batches that are running.
  std::atomic<bool> reloads = false;  // Set this to have a continuous run load its files again.
  FlowBoard board;
};

// What a run needs from the program that it is part of.
struct Host {
  std::function<dd::Connection()> connect;            // Makes a new session.
  std::function<std::shared_ptr<const Plan>()> load;  // Loads the pipeline's files again.
};

// Runs the plan's flows, once or continuously. A reload replaces `plan`. Implements Pipeline::Run.
std::vector<FlowReport> Run(const Host& host, std::shared_ptr<const Plan>& plan,
                            const RunOptions& options, Control& control);

}  // namespace tarn::pipeline
