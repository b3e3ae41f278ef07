#pragma once

#include "base/ids.h"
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
  std::function<dd::Connection()> connect;  // Makes a session like a worker's.
  // Reports a warning at once, for a task that may take long.
  std::function<void(FlowId, const std::string&)> warn;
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
  // A replica's flow goes on when one of its tables stops. These are the errors that have just
  // stopped tables, and an error that stands for all the tables that are still stopped.
  std::vector<LoggedRun> table_errors;
  std::optional<Error> lasting_error;
  // How far the flows have read their sources, once the ProgressLog has been saved.
  std::vector<std::tuple<FlowId, const Source*, Source::Position>> reached;
};

// Returns the record of a batch that has just begun.
inline LoggedRun NewRun(const FlowSlot& slot, int64_t started_ms) {
  return {.id = RandomUuid(),
          .started_ms = started_ms,
          .report = {.flow = slot.name(), .table = slot.dataset->full_name}};
}

}  // namespace tarn::pipeline
