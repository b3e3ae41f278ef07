#pragma once

#include "frontend/cli/log.h"
#include "frontend/cli/output.h"
#include "tarn/pipeline.h"

// The subcommands of `tarn pipeline`. Each returns false if the program should exit with a failure.
namespace tarn::cli {

// SIGINT or SIGTERM stops the run after its current batch. A second signal ends the process at
// once.
bool RunPipeline(Pipeline& pipeline, RunOptions options, const Logger& log);
// Prints the graph of flows, and the error of each flow that would fail.
bool CheckPipeline(Pipeline& pipeline, const Logger& log);
// Returns false if a flow is stuck, or if some input has waited longer than `max_lag_ms`.
bool ShowPipelineStatus(Pipeline& pipeline, std::optional<int64_t> max_lag_ms, OutputFormat format,
                        const Logger& log);

}  // namespace tarn::cli
