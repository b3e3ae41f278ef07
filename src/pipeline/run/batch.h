#pragma once

#include "pipeline/run/committers.h"
#include "pipeline/sources/flow_inputs.h"
#include "pipeline/status/run_log.h"

// Runs one batch of one flow.
namespace tarn::pipeline {

// What the runner asks of one batch.
struct BatchOptions {
  // When a materialized view is refreshed, if none of its inputs is known to have changed.
  enum Recompute : uint8_t {
    kNever,
    kIfUnsure,  // If the view has no incremental plan, as when it depends on the clock.
    kAlways,
    kInFull,  // Always, and never incrementally.
  };

  Recompute recompute = kNever;
  // Is called first, with the target as the batch has loaded it. It may throw.
  std::function<void(FlowTarget&)> check_target = [](const auto&) {};
  // Is called with what a flow's write has done, before that is committed. It may throw.
  std::function<void(const cdc::Counts&)> check_counts = [](const auto&) {};
  // Is called with Checkpoint::last_batch, which a process that died may not have logged.
  std::function<void(const std::string&)> on_last_batch = [](const auto&) {};
  // Is called before the flow's query runs, with what it will read. A view's size is not known.
  std::function<void(const std::optional<Backlog>& size)> on_start = [](const auto&) {};
};

// What one batch did, and what is left to do.
struct BatchResult {
  LoggedRun run;  // The report's outcome is kDone, kUpToDate or kWaiting.
  BatchPlan plan;
  bool has_committed = false;
  std::string stored_run;   // The Checkpoint::last_batch of that commit.
  bool has_outbox = false;  // Whether the caller must call DeliverOutbox.
};

// Runs a flow's next batch, as a new statement in the session. The rows, the checkpoint and the
// rejected records are one commit, which conflicts with any other commit of the same flow. That is
// why each input is applied exactly once. A batch that gives the table nothing makes no commit.
//
// `rows` counts the rows as they are read, so that another thread can show progress.
BatchResult RunBatch(ClientContext& context, const FlowSlot& slot, FlowInputs& inputs,
                     const BatchOptions& options, std::atomic<int64_t>& rows);

// Runs the flow's query and write on no rows, and stores nothing. Sets the plan's `refresh`, and
// its `is_checked` unless the flow's input has not arrived.
void DryRunBatch(ClientContext& context, const FlowSlot& slot, FlowInputs& inputs, FlowPlan& plan);

// Creates or alters the dataset's table to match its declaration, and creates the quarantine table
// if an expectation needs one.
void Prepare(ClientContext& context, const Dataset& dataset,
             const TargetCommitter& committer = RealCommitter());

}  // namespace tarn::pipeline
