#include "pipeline/run/runner.h"

#include <chrono>
#include <list>
#include <thread>

#include "base/ids.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/duck/environment.h"
#include "engine/session/tables.h"
#include "pipeline/quality/quarantine.h"
#include "pipeline/run/maintenance.h"
#include "pipeline/run/refresh.h"
#include "sql/dispatch.h"

namespace tarn::pipeline {
namespace {

using Outcome = FlowReport::Outcome;

// Whether trying again later may help.
bool IsTransient(const Error& error) {
  const std::string_view state = error.sqlstate();
  return state.starts_with("40") || state.starts_with("53") || state.starts_with("58");
}

void AddTo(FlowReport& total, const FlowReport& batch) {
  if (batch.outcome == Outcome::kDone || total.batches == 0) total.outcome = batch.outcome;
  total.batches += batch.batches;
  total.elapsed_ms += batch.elapsed_ms;
  for (const auto& [name, count] : batch.counts) total.counts[name] += count;
  for (const auto& [name, count] : batch.violations) total.violations[name] += count;
  if (batch.version) total.version = batch.version;
  // A run that goes on for months must not gather warnings without end.
  constexpr size_t kMaxWarnings = 100;
  for (const std::string& warning : batch.warnings) {
    if (total.warnings.size() < kMaxWarnings && std::ranges::count(total.warnings, warning) == 0)
      total.warnings.push_back(warning);
  }
}

// The state of one flow during a run. A table that has no flow also gets a FlowState, whose `flow`
// is null.
struct FlowState {
  const Flow* flow;
  FileInput files;
  FlowReport total;
  int64_t done_at_ms = 0;  // When the flow's last batch was committed.
  int batches_since_maintenance = 0;
  int consecutive_failures = 0;
  int64_t retry_at_ms = 0;
};

// The state of one dataset during a run.
struct Node {
  std::list<FlowState> flows;
  bool is_chosen = true;       // False if RunOptions::refresh leaves the dataset out.
  bool needs_refresh = false;  // Whether a full refresh is still to be done.
  bool is_prepared = false;
  bool is_blocked = false;  // Whether the dataset, or a dataset that it reads, has failed.
  std::string last_batch;   // The Checkpoint::last_batch that was last given to the run log.
};

class Runner {
 public:
  Runner(ClientContext& context, const Graph& graph, const RunOptions& options, Control& control)
      : context_(context),
        graph_(graph),
        options_(options),
        control_(control),
        log_(engine::TablesOf(context).registry().warehouse()),
        nodes_(graph.size()) {
    sql::BeginStatement(context);
    const std::set<size_t> chosen = FindDatasets(context, graph, options.refresh);
    const std::set<size_t> refreshed = FindDatasets(context, graph, options.full_refresh);
    CheckMayRefresh(context, graph, refreshed, options.force);
    for (size_t i = 0; i < graph.size(); ++i) {
      Node& node = nodes_[i];
      node.needs_refresh = refreshed.contains(i);
      node.is_chosen = chosen.empty() || chosen.contains(i) || node.needs_refresh;
      const auto add = [&](const Flow* flow, const std::string& name) {
        node.flows.push_back(
            {.flow = flow,
             .files = FileInput(context),
             .total = {.flow = name, .table = graph[i].full_name, .outcome = Outcome::kSkipped}});
      };
      for (const Flow& flow : graph[i].flows) add(&flow, flow.name);
      if (node.flows.empty()) add(nullptr, graph[i].name.parts.back());
    }
  }

  std::vector<FlowReport> Run() {
    do {
      has_more_ = false;
      for (size_t i = 0; i < graph_.size() && !control_.stops; ++i) {
        if (nodes_[i].is_chosen) RunDataset(graph_[i], nodes_[i]);
      }
    } while (options_.continuous && !has_failed_ && Wait());
    std::vector<FlowReport> reports;
    for (Node& node : nodes_) {
      for (FlowState& state : node.flows) {
        if (node.is_chosen) reports.push_back(std::move(state.total));
      }
    }
    control_.stops = false;
    return reports;
  }

 private:
  // Waits for the next poll, and returns false if the run is to stop. A signal handler cannot wake
  // a sleeping thread, so the wait is made of short sleeps.
  bool Wait() const {
    constexpr int64_t kStepMs = 20;
    const int64_t until_ms = NowMillis() + (has_more_ ? 0 : options_.poll_ms);
    for (int64_t left_ms = until_ms - NowMillis(); left_ms > 0 && !control_.stops;
         left_ms -= kStepMs)
      std::this_thread::sleep_for(std::chrono::milliseconds(std::min(left_ms, kStepMs)));
    return !control_.stops;
  }

  bool IsBlocked(const FlowState& state) const {
    return state.flow != nullptr && std::ranges::any_of(state.flow->upstream, [&](size_t input) {
             return nodes_[input].is_blocked;
           });
  }

  void RunDataset(const Dataset& dataset, Node& node) {
    const auto is_held = [&](const FlowState& state) {
      return IsBlocked(state) || NowMillis() < state.retry_at_ms;
    };
    node.is_blocked = std::ranges::any_of(node.flows, is_held);
    if (node.needs_refresh) {
      if (node.is_blocked || !RefreshAll(dataset, node)) return;
      node.needs_refresh = false;
    }
    for (FlowState& state : node.flows) {
      if (!is_held(state) && !control_.stops)
        Attempt(dataset, node, state, [&] { RunFlow(dataset, node, state); });
    }
  }

  // Runs `body`, and records any error as the flow's failure. Returns whether `body` succeeded.
  bool Attempt(const Dataset& dataset, Node& node, FlowState& state,
               const std::function<void()>& body) {
    const int64_t started_ms = NowMillis();
    const Script& script = state.flow != nullptr ? *state.flow->script : *dataset.script;
    try {
      control_.SetCurrentFlow(state.total.flow);
      duck::EnvironmentOf(context_).script = script.text;
      body();
      control_.SetCurrentFlow("");
      state.consecutive_failures = 0;
      state.total.error.reset();
      return true;
    } catch (const std::exception& exception) {
      control_.SetCurrentFlow("");
      RecordFailure(node, state, script.ErrorInScript(context_, exception), started_ms);
      return false;
    }
  }

  void RecordFailure(Node& node, FlowState& state, const Error& error, int64_t started_ms) {
    constexpr int64_t kLongestWaitMs = 60'000;
    node.is_blocked = true;
    state.files.ClearListing();
    LoggedRun run{.id = RandomUuid(),
                  .started_ms = started_ms,
                  .report = {.flow = state.total.flow,
                             .table = state.total.table,
                             .outcome = Outcome::kFailed,
                             .elapsed_ms = NowMillis() - started_ms,
                             .error = error}};
    if (options_.continuous && IsTransient(error) &&
        ++state.consecutive_failures < limits::kFlowAttempts) {
      const int64_t wait_ms = std::min(
          std::min<int64_t>(options_.poll_ms, 1'000) << state.consecutive_failures, kLongestWaitMs);
      state.retry_at_ms = NowMillis() + wait_ms;
      run.report.warnings.push_back(
          Format("It will be tried again in {:.1f} s.", static_cast<double>(wait_ms) / 1000));
    } else {
      has_failed_ = true;
      state.total.outcome = Outcome::kFailed;
      state.total.error = error;
    }
    Publish(std::move(run));
  }

  // Logs and reports a batch. No flow depends on the run log, so an error there is only a warning.
  void Publish(LoggedRun run) {
    try {
      log_.Add(run);
    } catch (const Error& error) {
      run.report.warnings.push_back(Format("The batch could not be logged. {}", error.message()));
    }
    if (options_.on_batch) options_.on_batch(run.report);
  }

  // Runs `body` again for as long as its commit conflicts with other writers'.
  void RetryOnConflict(const std::function<void()>& body) const {
    // The limit is high because each conflict means that another writer has advanced, and that is
    // usually another copy of the pipeline with the same backlog.
    constexpr int kMaxConflicts = 50 * limits::kCommitAttempts;
    sql::RetryOnConflict(kMaxConflicts, [&] { return control_.stops.load(); }, body);
  }

  BatchResult NextBatch(const Dataset& dataset, Node& node, FlowState& state) {
    const auto recover = [&](const std::string& text) {
      if (std::exchange(node.last_batch, text) == text) return;
      try {
        log_.Recover(LoggedRun::Parse(text));
      } catch (const Error& error) {
        duck::EnvironmentOf(context_).Warn(
            Format("An earlier batch could not be logged. {}", error.message()));
      }
    };
    // A view that may have unknown inputs cannot tell when they change, so it is recomputed this
    // often.
    constexpr int64_t kRecomputeIntervalMs = 60'000;
    const bool recomputes =
        (state.done_at_ms == 0 && !options_.refresh.empty()) ||
        (state.flow->has_unknown_reads && NowMillis() - state.done_at_ms >= kRecomputeIntervalMs);
    BatchResult batch =
        RunBatch(context_, dataset, *state.flow, state.files,
                 {.recomputes = recomputes, .on_last_batch = recover}, control_.rows);
    if (batch.run.report.outcome == Outcome::kDone) state.done_at_ms = NowMillis();
    return batch;
  }

  // In continuous mode a flow gets one batch in each round, so that the flows downstream keep up.
  void RunFlow(const Dataset& dataset, Node& node, FlowState& state) {
    if (!node.is_prepared) RetryOnConflict([&] { Prepare(context_, dataset); });
    node.is_prepared = true;
    if (state.flow == nullptr) return AddTo(state.total, {});
    BatchResult batch;
    do {
      control_.SetCurrentFlow(state.total.flow);
      RetryOnConflict([&] { batch = NextBatch(dataset, node, state); });
      const bool is_done = batch.run.report.outcome == Outcome::kDone;
      if (is_done || !batch.has_more) AddTo(state.total, batch.run.report);
      if (is_done) Publish(batch.run);
      if (batch.has_outbox) RetryOnConflict([&] { DeliverOutbox(context_, dataset); });
      // Maintenance loads the table again, so during a backlog it runs only every few batches.
      constexpr int kBatchesPerMaintenance = 8;
      state.batches_since_maintenance += is_done ? 1 : 0;
      if (state.batches_since_maintenance >= (batch.has_more ? kBatchesPerMaintenance : 1)) {
        state.batches_since_maintenance = 0;
        Maintain(dataset, state);
      }
      if (is_done && batch.has_outbox) Maintain(dataset.Quarantine(), state);
    } while (batch.has_more && !options_.continuous && !control_.stops);
    has_more_ |= batch.has_more;
    if (batch.has_more && !options_.continuous) state.total.outcome = Outcome::kSkipped;
  }

  // The rows are correct without maintenance, so an error here is only a warning.
  void Maintain(const Dataset& dataset, FlowState& state) {
    try {
      MaintainTable(context_, dataset, readers_);
    } catch (const std::exception& exception) {
      const Error error = duck::Translate(exception);
      if (error.sqlstate() == sqlstate::kCommitConflict) return;
      const FlowReport report{
          .flow = state.total.flow,
          .table = state.total.table,
          .warnings = {Format("Maintenance of {} failed. {}", dataset.full_name, error.message())}};
      AddTo(state.total, report);
      if (options_.on_batch) options_.on_batch(report);
    }
  }

  // Runs all of one flow's batches for a full refresh, and returns them as one run.
  LoggedRun Drain(const Dataset& dataset, Node& node, FlowState& state) {
    LoggedRun run{.id = RandomUuid(),
                  .started_ms = NowMillis(),
                  .report = {.flow = state.total.flow, .table = state.total.table}};
    duck::EnvironmentOf(context_).script = state.flow->script->text;
    state.files.ClearListing();
    for (bool has_more = true; has_more;) {
      if (control_.stops)
        Fail(sqlstate::kCancelled, "The full refresh of {} was stopped, and changed nothing",
             dataset.full_name);
      control_.SetCurrentFlow(state.total.flow);
      const BatchResult batch = NextBatch(dataset, node, state);
      AddTo(run.report, batch.run.report);
      has_more = batch.has_more;
    }
    return run;
  }

  bool RefreshAll(const Dataset& dataset, Node& node) {
    return Attempt(dataset, node, node.flows.front(), [&] {
      std::vector<std::pair<FlowState*, LoggedRun>> runs;
      std::optional<int64_t> version;
      const auto run_flows = [&] {
        runs.clear();
        for (FlowState& state : node.flows) {
          if (state.flow != nullptr) runs.emplace_back(&state, Drain(dataset, node, state));
        }
      };
      const Checkpoint before = CheckpointBeforeRefresh(context_, dataset);
      for (FlowState& state : node.flows) {
        const auto flow =
            state.flow != nullptr ? before.flows.find(Lower(state.flow->name)) : before.flows.end();
        if (flow != before.flows.end()) state.files.KeepEpochs(flow->second);
      }
      RetryOnConflict([&] { version = Refresh(context_, dataset, run_flows); });
      for (FlowState& state : node.flows) state.files.KeepEpochs({});
      for (auto& [state, run] : runs) {
        if (run.report.outcome != Outcome::kDone) continue;
        run.report.version = version;
        AddTo(state->total, run.report);
        Publish(std::move(run));
      }
      RetryOnConflict([&] { DeliverOutbox(context_, dataset); });
    });
  }

  ClientContext& context_;
  const Graph& graph_;
  const RunOptions& options_;
  Control& control_;
  RunLog log_;
  Readers readers_;
  std::vector<Node> nodes_;
  bool has_more_ = false;
  bool has_failed_ = false;
};

}  // namespace

void Control::SetCurrentFlow(const std::string& flow) {
  const std::scoped_lock lock(mutex_);
  flow_ = flow;
  started_ms_ = NowMillis();
  rows = 0;
}

Pipeline::Activity Control::activity() const {
  const std::scoped_lock lock(mutex_);
  return {.flow = flow_, .rows = rows, .elapsed_ms = flow_.empty() ? 0 : NowMillis() - started_ms_};
}

std::vector<FlowReport> Run(ClientContext& context, const Graph& graph, const RunOptions& options,
                            Control& control) {
  if (options.poll_ms < 1)
    Fail(sqlstate::kBadParameter, "The time between polls must be at least 1 ms");
  return Runner(context, graph, options, control).Run();
}

}  // namespace tarn::pipeline
