#pragma once

#include "frontend/cli/log.h"
#include "frontend/cli/output.h"
#include "frontend/monitor/monitor.h"
#include "tarn/pipeline.h"

// The subcommands of `tarn pipeline`. Each returns false if the program should exit with a failure.
namespace tarn::cli {

// The command-line arguments of `tarn pipeline run`.
struct RunArguments {
  RunOptions options;
  std::optional<monitor::ListenAddress> listen;
  std::string title;  // For the status page.
};

// SIGINT or SIGTERM stops the run after the batches that are running. A second signal ends the
// process at once. SIGHUP reloads a continuous run.
bool RunPipeline(const Database& database, Pipeline& pipeline, RunArguments arguments,
                 const Logger& log);
// Prints the graph of flows, and the error of each flow that would fail.
bool CheckPipeline(Pipeline& pipeline, const Logger& log);
// Returns false if a flow is failed or stuck, or if some input has waited longer than `max_lag_ms`.
bool ShowPipelineStatus(Pipeline& pipeline, std::optional<int64_t> max_lag_ms, OutputFormat format,
                        const Logger& log);

}  // namespace tarn::cli
