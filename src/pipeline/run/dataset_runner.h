#pragma once

#include <list>

#include "pipeline/run/batch.h"
#include "pipeline/run/memory_budget.h"
#include "pipeline/run/scheduler.h"
#include "pipeline/sources/tables/readers.h"
#include "pipeline/status/flow_board.h"

namespace tarn::pipeline {

// What all the tasks of one run share. Every member is thread-safe.
struct RunServices {
  const RunOptions& options;
  const std::atomic<bool>& stops;
  FlowBoard& board;
  Sources& sources;
  MemoryBudget& budget;
  RunLog& log;
  Readers& readers;
};

// What a task did.
struct TaskResult {
  // A batch, a failed attempt, or only warnings.
  struct Entry {
    FlowId flow;
    LoggedRun run;
    bool is_logged = true;  // Whether it belongs in the run log.
  };

  TaskEnd end;
  std::vector<Entry> entries;
  // How far the flows have read their sources, once the ProgressLog has been saved.
  std::vector<std::tuple<FlowId, const Source*, Source::Position>> reached;
};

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
                std::optional<int64_t> read_since_ms, TaskResult& result) const;

  const RunServices services_;
  const Dataset& dataset_;
  std::list<RunningFlow> flows_;
  bool is_prepared_ = false;
  std::string last_batch_;  // The Checkpoint::last_batch that was last given to the run log.
  std::atomic<bool> has_quarantined_ = false;
};

// Adds a batch's report to a flow's total.
void AddTo(FlowReport& total, const FlowReport& batch);

}  // namespace tarn::pipeline
