#pragma once

#include <mutex>

#include "catalog/sqlite/runs_file.h"
#include "engine/duck/duckdb.h"
#include "tarn/pipeline.h"

namespace tarn::pipeline {

// An entry of the run log: one batch, or one failed attempt at a batch.
struct LoggedRun {
  static LoggedRun Parse(const std::string& text);
  std::string ToText() const;

  std::string id;
  int64_t started_ms = 0;
  FlowReport report;
};

// The warehouse's record of batches, which is the SQLite file runs.db. No flow depends on the log.
// The file is created at the first write. Thread-safe.
class RunLog {
 public:
  explicit RunLog(const std::string& warehouse) : file_(warehouse) {}

  // Adds the runs in one transaction.
  void Add(std::span<const LoggedRun> runs);
  // Adds the run, unless the log already has a run with the same id.
  void Recover(const LoggedRun& run);

  // Returns every run, oldest first.
  std::vector<LoggedRun> All();
  // Returns a flow's newest run or, with `of_successes`, its newest successful run.
  std::optional<LoggedRun> Last(const std::string& table, const std::string& flow,
                                bool of_successes);

 private:
  void Write(const char* sql, std::span<const LoggedRun> runs);

  std::mutex mutex_;
  catalog::RunsFile file_;
  size_t written_ = 0;
};

// Registers the table function tarn_flow_runs(), which lists the run log.
void RegisterFlowRuns(dd::ExtensionLoader& loader);

// Converts milliseconds since the epoch to a TIMESTAMPTZ, which is null if there are none.
Value TimeValue(std::optional<int64_t> millis);

}  // namespace tarn::pipeline
