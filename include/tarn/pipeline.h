#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tarn/database.h"

namespace tarn {

// How a materialized view is refreshed, and why.
struct ViewRefresh {
  std::string method;  // "merge" or "replace", which are incremental, or "full".
  std::string reason;  // One or two sentences.
};

// What a flow did, in one batch or in a whole run. A materialized view counts as a flow, and so
// does a replica, whose batches are its rounds.
struct FlowReport {
  // How the batch or the run ended for the flow.
  enum class Outcome : uint8_t {
    kUpToDate,  // There was no new input, or none that gave the flow a row.
    kDone,
    kWaiting,  // The flow's table cannot be created until some input arrives.
    kFailed,
    kSkipped,  // A flow that this flow reads from has failed, or the run was stopped first.
    kNoFlow,   // The streaming table is declared, but no flow writes it.
  };

  std::string flow;
  std::string table;
  Outcome outcome = Outcome::kUpToDate;
  int64_t batches = 0;
  int64_t elapsed_ms = 0;
  // "rows" counts the rows that were read, and "rejected" the rows that were rejected. The other
  // keys are those of Result::counts.
  std::map<std::string, int64_t> counts;
  std::map<std::string, int64_t> violations;  // By the expectation's name.
  std::optional<int64_t> version;             // The table version of the flow's last commit.
  std::vector<std::string> warnings;
  std::optional<Error> error;
  std::optional<ViewRefresh> refresh;  // Set if the flow is a view that has been refreshed.
};

// The options of Pipeline::Run.
struct RunOptions {
  bool continuous = false;
  int64_t poll_ms = 5'000;

  // `refresh` and `full_refresh` name tables and materialized views. If `refresh` is not empty,
  // only the tables in these two lists are run.
  std::vector<std::string> refresh;
  std::vector<std::string> full_refresh;  // Rebuilt from all their input.
  bool force = false;  // Allows a full refresh even if some of that input is gone.

  // Called on the thread that calls Run, after each batch that had rows or a commit, after each
  // failed attempt and the first attempt to succeed after one, and with any new warning.
  std::function<void(const FlowReport&)> on_batch;
  // Called on that thread after each Pipeline::Reload, with the error if the old files stay in use.
  std::function<void(const std::optional<Error>&)> on_reload;

  std::optional<Workers> workers;  // As in Session::Use.
};

// One flow of a pipeline's graph, as Pipeline::Check describes it.
struct FlowPlan {
  std::string flow;
  std::string table;
  std::string kind;  // "append", "mirror", "AUTO CDC", "materialized view" and so on.
  std::vector<std::string> inputs;  // Such as "STREAM(lake.default.raw)".
  // False if the check failed, or if the flow's columns are unknown until files arrive.
  bool is_checked = false;
  std::optional<Error> error;
  std::vector<std::string> warnings;
  // Set for a view that has been checked. It is how the view is refreshed after a small change.
  std::optional<ViewRefresh> refresh;
};

// The options of Pipeline::Replicate, which are the clauses of CREATE REPLICA.
struct ReplicaOptions {
  std::string uri;
  std::string name;                 // By default, the name of the database in the URI.
  std::string format;               // "iceberg" or "delta".
  std::vector<std::string> tables;  // Patterns such as "public.*". By default, every table.
  std::vector<std::string> except;
  std::map<std::string, std::string> options;  // As in the WITH clause.
};

// How a running replica stood with its source, at the end of its last round.
struct ReplicaState {
  // One of the replica's tables.
  struct Table {
    std::string table;
    std::string state;  // "copying", "current", "stopped" or "dropped".
    int copied_percent = 0;
    std::string note;  // Why the table is not current.
  };

  int64_t lag_bytes = 0;           // The source's log that the tables have yet to follow.
  int64_t retained_log_bytes = 0;  // The log that the source keeps for the replica.
  std::string oldest_writer;       // The source's oldest open transaction, which holds log too.
  std::vector<Table> tables;
};

// One flow of a pipeline that is running, as Pipeline::flows describes it. The counts cover every
// run of that Pipeline object, and times are in milliseconds since 1970.
struct FlowState {
  // What the flow is doing.
  enum class Phase : uint8_t {
    kBehind,  // The flow is waiting for its turn to look at its input.
    kRunning,
    kUpToDate,
    kWaiting,  // The flow's table cannot be created until some input arrives.
    kFailed,   // The flow is parked, until its input changes or `retry_at_ms`.
    kBlocked,  // A flow that this flow reads from has failed.
    kNoFlow,   // The streaming table is declared, but no flow writes it.
  };

  std::string flow;
  std::string table;
  std::string kind;                   // As in FlowPlan.
  std::vector<std::string> inputs;    // As in FlowPlan.
  std::vector<std::string> upstream;  // The pipeline's own tables that the flow reads.
  Phase phase = Phase::kBehind;
  int64_t lag_ms = 0;  // The age of the oldest input that the flow is known not to have committed.
  int64_t rows = 0;
  int64_t rows_in_last_minute = 0;
  int64_t rejected = 0;
  int64_t batches = 0;
  int64_t errors = 0;
  std::optional<int64_t> success_at_ms;  // When the last batch ended.
  std::optional<Error> error;            // The last error, even if the flow has recovered since.
  std::optional<int64_t> error_at_ms;
  std::optional<int64_t> retry_at_ms;
  std::optional<ReplicaState> replica;  // Set if the flow is a replica that has finished a round.
  std::optional<ViewRefresh> refresh;   // A view's last refresh.
};

// The streaming tables, flows and materialized views that some SQL files declare. Use a pipeline
// from one thread, except where noted. Any number of instances may run at once, in any processes.
class Pipeline {
 public:
  class State;
  // Reads the files, and sorts their flows by dependency. The pipeline keeps the database alive.
  // `parameters` are the values of ${name} in the files. The environment gives the others.
  Pipeline(const Database& database, const std::vector<std::string>& files,
           const std::map<std::string, std::string>& parameters = {});
  // Returns a pipeline that has one replica and no file.
  static Pipeline Replicate(const Database& database, const ReplicaOptions& replica);
  Pipeline(Pipeline&&) noexcept;
  Pipeline& operator=(Pipeline&&) noexcept;
  ~Pipeline();

  // The names of the parameters that the files use.
  std::vector<std::string> parameters() const;

  // Processes all the available input. Tables that do not read each other are run at once. A
  // continuous run goes on until Stop, and keeps trying a flow that fails. A flow's failure is in
  // its report, and is not thrown.
  std::vector<FlowReport> Run(const RunOptions& options = {});

  // Makes Run return after the batches that are running. Safe to call from any thread, and from a
  // signal handler.
  void Stop();
  // Makes a continuous Run read the files again, and switch to them if they load. As safe as Stop.
  void Reload();

  // The state of each flow of the current or the last run. Safe to call from any thread.
  std::vector<FlowState> flows() const;

  // The batch that Run has been working on for longest.
  struct Activity {
    std::string flow;  // Empty between batches.
    int64_t rows = 0;  // The rows so far in this batch.
    int64_t elapsed_ms = 0;
    std::optional<int> copied_percent;  // Set while a replica is copying tables.
  };
  // Safe to call from any thread.
  Activity activity() const;

  // Resolves every flow, in the order in which the flows run, and writes nothing.
  std::vector<FlowPlan> Check();

  // Returns a row for each flow, with the flow's last success and its backlog. The result's
  // counts() hold "lag_ms", the age of the oldest input that any flow has yet to read, "stuck", the
  // number of flows whose new input cannot be determined, and "failed", the number that have
  // failed.
  Result Status();

 private:
  explicit Pipeline(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tarn
