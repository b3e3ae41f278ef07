#pragma once

#include <list>

#include "pipeline/run/replica_runner.h"

namespace tarn::pipeline {

// Runs the tasks of one dataset, on whichever worker calls it. A compaction may overlap one other
// task, as the Scheduler arranges. Otherwise not thread-safe.
class DatasetRunner {
 public:
  // `flows` are the dataset's ids in `slots`. The graph and the services must outlive this object.
  DatasetRunner(const RunServices& services, const std::vector<FlowSlot>& slots,
                const std::vector<FlowId>& flows);

  // An error is part of the result, and is not thrown. `read_since_ms` is as in ExpireVersions.
  TaskResult Run(ClientContext& context, const DatasetTask& task,
                 std::optional<int64_t> read_since_ms);

  // Null unless the dataset is a replica.
  replica::Replicator* replicator() { return replica_ ? &replica_->replicator() : nullptr; }

 private:
  // What lasts from one of a flow's batches to the next.
  struct RunningFlow {
    FlowId id;
    FlowSlot slot;
    FlowInputs inputs;
    int64_t done_at_ms = 0;  // When the flow's last batch was committed.
    // Whether the flow's last entry in the run log is a failure. Nothing until that is known.
    std::optional<bool> has_failed;
  };

  void RetryOnConflict(ClientContext& context, const std::function<void()>& body) const;
  BatchResult NextBatch(ClientContext& context, RunningFlow& flow);
  void RunFlow(ClientContext& context, RunningFlow& flow, TaskResult& result);
  bool HasLoggedFailure(RunningFlow& flow) const;
  LoggedRun Drain(ClientContext& context, RunningFlow& flow);
  void RefreshAll(ClientContext& context, TaskResult& result);
  void Maintain(ClientContext& context, const DatasetTask& task,
                std::optional<int64_t> read_since_ms, TaskResult& result);

  const RunServices services_;
  const Dataset& dataset_;
  std::list<RunningFlow> flows_;
  std::optional<ReplicaRunner> replica_;
  bool is_prepared_ = false;
  std::string last_batch_;  // The Checkpoint::last_batch that was last given to the run log.
  std::atomic<bool> has_quarantined_ = false;
};

// Adds a batch's report to a flow's total.
void AddTo(FlowReport& total, const FlowReport& batch);
void AddWarnings(FlowReport& total, const FlowReport& batch);

}  // namespace tarn::pipeline
