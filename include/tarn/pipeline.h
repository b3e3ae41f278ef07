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

// What a flow did, in one batch or in a whole run. A materialized view counts as a flow.
struct FlowReport {
  // How the batch or the run ended for the flow.
  enum class Outcome : uint8_t {
    kUpToDate,  // There was no new input.
    kDone,
    kWaiting,  // The flow's table cannot be created until some input arrives.
    kFailed,
    kSkipped,  // A flow that this flow reads from has failed, or the run was stopped first.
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

  // Called on the thread that calls Run, after each batch and after each failed attempt.
  std::function<void(const FlowReport&)> on_batch;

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
};

// The streaming tables, flows and materialized views that some SQL files declare. Use a pipeline
// from one thread, except where noted. Any number of instances may run at once, in any processes.
class Pipeline {
 public:
  class State;
  // Reads the files, and sorts their flows by dependency. The pipeline keeps the database alive.
  Pipeline(const Database& database, const std::vector<std::string>& files);
  Pipeline(Pipeline&&) noexcept;
  Pipeline& operator=(Pipeline&&) noexcept;
  ~Pipeline();

  // Processes all the available input. A continuous run goes on until Stop, or until an error that
  // retries do not clear. A flow's failure is in its report, and is not thrown.
  std::vector<FlowReport> Run(const RunOptions& options = {});

  // Makes Run return after its current batch. Safe to call from any thread, and from a signal
  // handler.
  void Stop();

  // The batch that Run is working on.
  struct Activity {
    std::string flow;  // Empty between batches.
    int64_t rows = 0;  // The rows so far in this batch.
    int64_t elapsed_ms = 0;
  };
  // Safe to call from any thread.
  Activity activity() const;

  // Resolves every flow, in the order in which the flows run, and writes nothing.
  std::vector<FlowPlan> Check();

  // Returns a row for each flow, with the flow's last success and its backlog. The result's
  // counts() hold "lag_ms", the age of the oldest input that any flow has yet to read, and "stuck",
  // the number of flows whose new input cannot be determined.
  Result Status();

 private:
  std::unique_ptr<State> state_;
};

}  // namespace tarn
