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
  // A run that goes on for months must not gather them without end.
  constexpr size_t kMostWarnings = 100;
  for (const std::string& warning : batch.warnings) {
    if (total.warnings.size() < kMostWarnings && std::ranges::count(total.warnings, warning) == 0)
      total.warnings.push_back(warning);
  }
}

// A flow while the pipeline runs. A table that has none has one of these too, without a `flow`.
struct FlowState {
  const Flow* flow;
  FileInput files;
  FlowReport total;
  int64_t done_at_ms = 0;  // of its last batch
  int untidy = 0;          // batches since its table's upkeep
  int faults = 0;          // in a row
  int64_t retry_at_ms = 0;
};

struct Node {
  std::list<FlowState> lanes;
  bool is_chosen = true;
  bool needs_refresh = false;
  bool is_prepared = false;
  bool is_blocked = false;  // it has failed, or something that it reads has
  std::string last_batch;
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
        node.lanes.push_back(
            {flow, FileInput(context), {name, graph[i].full_name, Outcome::kSkipped}});
      };
      for (const Flow& flow : graph[i].flows) add(&flow, flow.name);
      if (node.lanes.empty()) add(nullptr, graph[i].name.parts.back());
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
      for (FlowState& lane : node.lanes) {
        if (node.is_chosen) reports.push_back(std::move(lane.total));
      }
    }
    control_.stops = false;
    return reports;
  }

 private:
  // False if the run is to stop. A signal handler cannot wake a sleeper, so it looks often.
  bool Wait() const {
    constexpr int64_t kSliceMs = 20;
    const int64_t until_ms = NowMillis() + (has_more_ ? 0 : options_.poll_ms);
    for (int64_t left_ms = until_ms - NowMillis(); left_ms > 0 && !control_.stops;
         left_ms -= kSliceMs)
      std::this_thread::sleep_for(std::chrono::milliseconds(std::min(left_ms, kSliceMs)));
    return !control_.stops;
  }

  bool IsBlocked(const FlowState& lane) const {
    return lane.flow != nullptr && std::ranges::any_of(lane.flow->upstream, [&](size_t input) {
             return nodes_[input].is_blocked;
           });
  }

  void RunDataset(const Dataset& dataset, Node& node) {
    const auto is_held = [&](const FlowState& lane) {
      return IsBlocked(lane) || NowMillis() < lane.retry_at_ms;
    };
    node.is_blocked = std::ranges::any_of(node.lanes, is_held);
    if (node.needs_refresh) {
      if (node.is_blocked || !RefreshAll(dataset, node)) return;
      node.needs_refresh = false;
    }
    for (FlowState& lane : node.lanes) {
      if (!is_held(lane) && !control_.stops)
        Attempt(dataset, node, lane, [&] { RunFlow(dataset, node, lane); });
    }
  }

  // False if it fails.
  bool Attempt(const Dataset& dataset, Node& node, FlowState& lane,
               const std::function<void()>& body) {
    const int64_t started_ms = NowMillis();
    const Script& script = lane.flow != nullptr ? *lane.flow->script : *dataset.script;
    try {
      control_.Show(lane.total.flow);
      duck::EnvironmentOf(context_).script = script.text;
      body();
      control_.Show("");
      lane.faults = 0;
      lane.total.error.reset();
      return true;
    } catch (const std::exception& exception) {
      control_.Show("");
      RecordFault(node, lane, script.Place(context_, exception), started_ms);
      return false;
    }
  }

  void RecordFault(Node& node, FlowState& lane, const Error& error, int64_t started_ms) {
    constexpr int64_t kLongestWaitMs = 60'000;
    node.is_blocked = true;
    lane.files.Forget();
    LoggedRun run{RandomUuid(),
                  started_ms,
                  {.flow = lane.total.flow,
                   .table = lane.total.table,
                   .outcome = Outcome::kFailed,
                   .elapsed_ms = NowMillis() - started_ms,
                   .error = error}};
    if (options_.continuous && IsTransient(error) && ++lane.faults < limits::kFlowAttempts) {
      const int64_t wait_ms =
          std::min(std::min<int64_t>(options_.poll_ms, 1'000) << lane.faults, kLongestWaitMs);
      lane.retry_at_ms = NowMillis() + wait_ms;
      run.report.warnings.push_back(
          Format("It will be tried again in {:.1f} s.", static_cast<double>(wait_ms) / 1000));
    } else {
      has_failed_ = true;
      lane.total.outcome = Outcome::kFailed;
      lane.total.error = error;
    }
    Publish(std::move(run));
  }

  // The log is a record, and its faults stop no flow.
  void Publish(LoggedRun run) {
    try {
      log_.Add(run);
    } catch (const Error& error) {
      run.report.warnings.push_back(Format("The batch could not be logged. {}", error.message()));
    }
    if (options_.on_batch) options_.on_batch(run.report);
  }

  // Runs `body` again for as long as it loses to other writers.
  void RetryOnConflict(const std::function<void()>& body) const {
    // Each loss is another's progress, as a rule that of another copy with the same backlog.
    constexpr int kMostLosses = 50 * limits::kCommitAttempts;
    sql::RetryOnConflict(kMostLosses, [&] { return control_.stops.load(); }, body);
  }

  Batch NextBatch(const Dataset& dataset, Node& node, FlowState& lane) {
    const auto recover = [&](const std::string& text) {
      if (std::exchange(node.last_batch, text) == text) return;
      try {
        log_.Recover(LoggedRun::Parse(text));
      } catch (const Error& error) {
        duck::EnvironmentOf(context_).Warn(
            Format("An earlier batch could not be logged. {}", error.message()));
      }
    };
    constexpr int64_t kBlindRefreshMs = 60'000;
    const bool recomputes =
        (lane.done_at_ms == 0 && !options_.refresh.empty()) ||
        (lane.flow->has_unknown_reads && NowMillis() - lane.done_at_ms >= kBlindRefreshMs);
    Batch batch = RunBatch(context_, dataset, *lane.flow, lane.files,
                           {.recomputes = recomputes, .on_last_batch = recover}, control_.rows);
    if (batch.run.report.outcome == Outcome::kDone) lane.done_at_ms = NowMillis();
    return batch;
  }

  // In continuous mode a flow gets one batch a round, so that what reads it keeps up.
  void RunFlow(const Dataset& dataset, Node& node, FlowState& lane) {
    if (!node.is_prepared) RetryOnConflict([&] { Prepare(context_, dataset); });
    node.is_prepared = true;
    if (lane.flow == nullptr) return AddTo(lane.total, {});
    Batch batch;
    do {
      control_.Show(lane.total.flow);
      RetryOnConflict([&] { batch = NextBatch(dataset, node, lane); });
      const bool is_done = batch.run.report.outcome == Outcome::kDone;
      if (is_done || !batch.has_more) AddTo(lane.total, batch.run.report);
      if (is_done) Publish(batch.run);
      if (batch.has_outbox) RetryOnConflict([&] { DeliverOutbox(context_, dataset); });
      // It loads the table again, so during a backlog it waits for a few batches.
      constexpr int kBatchesPerMaintenance = 8;
      lane.untidy += is_done ? 1 : 0;
      if (lane.untidy >= (batch.has_more ? kBatchesPerMaintenance : 1)) {
        lane.untidy = 0;
        Maintain(dataset, lane);
      }
      if (is_done && batch.has_outbox) Maintain(dataset.Quarantine(), lane);
    } while (batch.has_more && !options_.continuous && !control_.stops);
    has_more_ |= batch.has_more;
    if (batch.has_more && !options_.continuous) lane.total.outcome = Outcome::kSkipped;
  }

  // The rows are right without it, so a fault is only a warning.
  void Maintain(const Dataset& dataset, FlowState& lane) {
    try {
      MaintainTable(context_, dataset, readers_);
    } catch (const std::exception& exception) {
      const Error error = duck::Translate(exception);
      if (error.sqlstate() == sqlstate::kCommitConflict) return;
      const FlowReport report{
          .flow = lane.total.flow,
          .table = lane.total.table,
          .warnings = {Format("The upkeep of {} failed. {}", dataset.full_name, error.message())}};
      AddTo(lane.total, report);
      if (options_.on_batch) options_.on_batch(report);
    }
  }

  // One flow's part of a full refresh, as one run.
  LoggedRun Drain(const Dataset& dataset, Node& node, FlowState& lane) {
    LoggedRun run{RandomUuid(), NowMillis(), {lane.total.flow, lane.total.table}};
    duck::EnvironmentOf(context_).script = lane.flow->script->text;
    lane.files.Forget();
    for (bool has_more = true; has_more;) {
      if (control_.stops)
        Fail(sqlstate::kCancelled, "The full refresh of {} was stopped, and changed nothing",
             dataset.full_name);
      control_.Show(lane.total.flow);
      const Batch batch = NextBatch(dataset, node, lane);
      AddTo(run.report, batch.run.report);
      has_more = batch.has_more;
    }
    return run;
  }

  bool RefreshAll(const Dataset& dataset, Node& node) {
    return Attempt(dataset, node, node.lanes.front(), [&] {
      std::vector<std::pair<FlowState*, LoggedRun>> runs;
      std::optional<int64_t> version;
      const auto run_flows = [&] {
        runs.clear();
        for (FlowState& lane : node.lanes) {
          if (lane.flow != nullptr) runs.emplace_back(&lane, Drain(dataset, node, lane));
        }
      };
      const Checkpoint before = CheckpointBeforeRefresh(context_, dataset);
      for (FlowState& lane : node.lanes) {
        const auto flow =
            lane.flow != nullptr ? before.flows.find(Lower(lane.flow->name)) : before.flows.end();
        if (flow != before.flows.end()) lane.files.KeepEpochs(flow->second);
      }
      RetryOnConflict([&] { version = Refresh(context_, dataset, run_flows); });
      for (FlowState& lane : node.lanes) lane.files.KeepEpochs({});
      for (auto& [lane, run] : runs) {
        if (run.report.outcome != Outcome::kDone) continue;
        run.report.version = version;
        AddTo(lane->total, run.report);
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

void Control::Show(const std::string& flow) {
  const std::scoped_lock lock(mutex_);
  flow_ = flow;
  started_ms_ = NowMillis();
  rows = 0;
}

Pipeline::Activity Control::activity() const {
  const std::scoped_lock lock(mutex_);
  return {flow_, rows, flow_.empty() ? 0 : NowMillis() - started_ms_};
}

std::vector<FlowReport> Run(ClientContext& context, const Graph& graph, const RunOptions& options,
                            Control& control) {
  if (options.poll_ms < 1)
    Fail(sqlstate::kBadParameter, "The time between polls must be at least 1 ms");
  return Runner(context, graph, options, control).Run();
}

}  // namespace tarn::pipeline
