#pragma once

#include "frontend/cli/log.h"
#include "frontend/cli/output.h"
#include "tarn/pipeline.h"

// The subcommands of `tarn pipeline`. Each says whether all is well.
namespace tarn::cli {

// SIGINT and SIGTERM stop it after its batch, and a second one at once.
bool RunPipeline(Pipeline& pipeline, RunOptions options, const Log& log);
bool CheckPipeline(Pipeline& pipeline, const Log& log);
bool ShowPipelineStatus(Pipeline& pipeline, std::optional<int64_t> most_lag_ms, OutputFormat format,
                        const Log& log);

}  // namespace tarn::cli
