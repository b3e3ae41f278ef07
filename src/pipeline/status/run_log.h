#pragma once

#include "catalog/sqlite/runs_file.h"
#include "engine/duck/duckdb.h"
#include "tarn/pipeline.h"

namespace tarn::pipeline {

// One batch, or one attempt at it that failed.
struct LoggedRun {
  static LoggedRun Parse(const std::string& text);
  std::string ToText() const;

  std::string id;
  int64_t started_ms = 0;
  FlowReport report;
};

// The warehouse's record of them, which no flow depends on. It is made at the first write.
class RunLog {
 public:
  explicit RunLog(const std::string& warehouse) : file_(warehouse) {}

  void Add(const LoggedRun& run);
  // The same, unless it is there already.
  void Recover(const LoggedRun& run);

  // Oldest first.
  std::vector<LoggedRun> All();
  std::optional<LoggedRun> Last(const std::string& table, const std::string& flow,
                                bool of_successes);

 private:
  void Write(const char* sql, const LoggedRun& run);

  catalog::RunsFile file_;
  size_t written_ = 0;
};

// Adds tarn_flow_runs().
void RegisterFlowRuns(dd::ExtensionLoader& loader);

Value TimeValue(std::optional<int64_t> millis);

}  // namespace tarn::pipeline
