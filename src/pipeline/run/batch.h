#pragma once

#include "pipeline/run/committers.h"
#include "pipeline/sources/file_input.h"
#include "pipeline/status/run_log.h"

namespace tarn::pipeline {

struct BatchOptions {
  bool recomputes = false;  // a materialized view, even if nothing is known to have changed
  // Is given the table's last batch, which a process that died may not have logged.
  std::function<void(const std::string&)> on_last_batch;
};

struct Batch {
  LoggedRun run;  // its outcome is kDone, kUpToDate or kWaiting
  bool has_more = false;
  bool has_outbox = false;
};

// Runs a flow's next batch, as a statement of its own. The rows, how far the streams have got and
// the rejected records are one commit, which loses to any other: that is what makes each input
// count once. `files` is the flow's own, and `rows` counts them for anyone who is watching.
Batch RunBatch(ClientContext& context, const Dataset& dataset, const Flow& flow, FileInput& files,
               const BatchOptions& options, std::atomic<int64_t>& rows);

// Runs the flow's query and write on no rows, and stores nothing. Returns false if the flow cannot
// be checked yet, because its input has not come.
bool DryRunBatch(ClientContext& context, const Dataset& dataset, const Flow& flow);

// Makes the dataset's table as it is declared, and its quarantine table if it may need one.
void Prepare(ClientContext& context, const Dataset& dataset,
             const TargetCommitter& committer = RealCommitter());

}  // namespace tarn::pipeline
