#include "pipeline/run/dataset_runner.h"

#include "base/limits.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/commit/turns.h"
#include "engine/duck/environment.h"
#include "pipeline/quality/quarantine.h"
#include "pipeline/run/maintenance.h"
#include "pipeline/run/refresh.h"
#include "sql/dispatch.h"

namespace tarn::pipeline {
namespace {

// A view that may have unknown inputs cannot tell when they change, so it is recomputed this often.
constexpr int64_t kRecomputeIntervalMs = 60'000;

}  // namespace

void AddTo(FlowReport& total, const FlowReport& batch) {
  if (batch.outcome == FlowReport::Outcome::kDone || total.batches == 0)
    total.outcome = batch.outcome;
  total.batches += batch.batches;
  total.elapsed_ms += batch.elapsed_ms;
  for (const auto& [name, count] : batch.counts) total.counts[name] += count;
  for (const auto& [name, count] : batch.violations) total.violations[name] += count;
  if (batch.version) total.version = batch.version;
  if (batch.refresh) total.refresh = batch.refresh;
  AddWarnings(total, batch);
}

void AddWarnings(FlowReport& total, const FlowReport& batch) {
  // A run that goes on for months must not gather warnings without end.
  constexpr size_t kMaxWarnings = 100;
  for (const std::string& warning : batch.warnings) {
    if (total.warnings.size() < kMaxWarnings && std::ranges::count(total.warnings, warning) == 0)
      total.warnings.push_back(warning);
  }
}

DatasetRunner::DatasetRunner(const RunServices& services, const std::vector<FlowSlot>& slots,
                             const std::vector<FlowId>& flows)
    : services_(services), dataset_(*slots[flows[0]].dataset) {
  for (const FlowId id : flows)
    flows_.push_back({.id = id, .slot = slots[id], .inputs = {services.sources, id, slots[id]}});
  if (dataset_.replica() != nullptr) replica_.emplace(services, flows[0], slots[flows[0]]);
}

TaskResult DatasetRunner::Run(ClientContext& context, const DatasetTask& task,
                              std::optional<int64_t> read_since_ms) {
  TaskResult result;
  if (task.is_maintenance()) {
    Maintain(context, task, read_since_ms, result);
    return result;
  }
  RunningFlow& flow = *std::ranges::find(flows_, task.flow, &RunningFlow::id);
  const int64_t started_ms = NowMillis();
  duck::EnvironmentOf(context).script = flow.slot.script().text;
  try {
    task.kind == DatasetTask::kRefresh ? RefreshAll(context, result)
                                       : RunFlow(context, flow, result);
  } catch (const std::exception& exception) {
    flow.inputs.Rewind();
    // A batch that loses its commit after a stop is left to the next run, and so is a round that
    // the stop has cut short. The flow is not at fault.
    const Error error = duck::Translate(exception);
    if (services_.stops && task.kind != DatasetTask::kRefresh &&
        (error.sqlstate() == sqlstate::kCommitConflict ||
         error.sqlstate() == sqlstate::kCancelled)) {
      result.end.has_more = true;
      return result;
    }
    flow.has_failed = result.end.has_failed = true;
    result.end.elapsed_ms = NowMillis() - started_ms;
    LoggedRun run = NewRun(flow.slot, result.entries.empty() ? started_ms : NowMillis());
    run.report.outcome = FlowReport::Outcome::kFailed;
    run.report.elapsed_ms = result.end.elapsed_ms;
    run.report.error = flow.slot.script().ErrorInScript(context, exception);
    result.entries.push_back({flow.id, std::move(run)});
  }
  return result;
}

// Runs `body` again for as long as its commit conflicts with other writers'.
void DatasetRunner::RetryOnConflict(ClientContext& context,
                                    const std::function<void()>& body) const {
  // The limit is high because each conflict means that another writer has advanced, and that is
  // usually another copy of the pipeline with the same backlog.
  constexpr int kMaxConflicts = 50 * limits::kCommitAttempts;
  engine::RetryOnConflict(context, kMaxConflicts, [&] { return services_.stops.load(); }, body);
}

BatchResult DatasetRunner::NextBatch(ClientContext& context, RunningFlow& flow) {
  const auto recover = [&](const std::string& text) {
    if (std::exchange(last_batch_, text) == text) return;
    try {
      services_.log.Recover(LoggedRun::Parse(text));
    } catch (const Error& error) {
      duck::EnvironmentOf(context).Warn(
          Format("An earlier batch could not be logged. {}", error.message()));
    }
  };
  MemoryBudget& budget = services_.budget;
  std::optional<MemoryBudget::Reservation> reservation;
  uint64_t reserved_bytes = 0;
  const auto reserve = [&](const std::optional<Backlog>& size) {
    if (size && size->oldest_ms) services_.board.SetOldestInput(flow.id, *size->oldest_ms);
    reserved_bytes = std::max(
        reserved_bytes, size ? MemoryBudget::ForInput(size->bytes) : budget.limit_bytes() / 3);
    reservation.emplace(budget, reserved_bytes);
  };
  const bool recomputes =
      (flow.done_at_ms == 0 && !services_.options.refresh.empty()) ||
      (flow.slot.flow->has_unknown_reads && NowMillis() - flow.done_at_ms >= kRecomputeIntervalMs);
  const BatchOptions options{.recompute = recomputes ? BatchOptions::kInFull : BatchOptions::kNever,
                             .on_last_batch = recover,
                             .on_start = reserve};
  for (;;) {
    try {
      BatchResult batch =
          RunBatch(context, flow.slot, flow.inputs, options, services_.board.RowsOf(flow.id));
      if (batch.has_committed) {
        flow.done_at_ms = NowMillis();
        last_batch_ = batch.stored_run;
      }
      return batch;
    } catch (const std::exception& exception) {
      if (duck::Translate(exception).sqlstate() != sqlstate::kOutOfMemory ||
          reserved_bytes >= budget.limit_bytes())
        throw;
    }
    // The reservation was too small, or other tasks took the memory. The batch runs again alone.
    reservation.reset();
    reserved_bytes = budget.limit_bytes();
    flow.inputs.Rewind();
  }
}

// No flow depends on the run log, so a log that cannot be read counts as empty.
bool DatasetRunner::HasLoggedFailure(RunningFlow& flow) const try {
  if (flow.has_failed) return *flow.has_failed;
  const std::optional<LoggedRun> last =
      services_.log.Last(dataset_.full_name, flow.slot.name(), false);
  return last && last->report.error;
} catch (const Error&) {
  return false;
}

void DatasetRunner::RunFlow(ClientContext& context, RunningFlow& flow, TaskResult& result) {
  // Without a flow, only this creates the table again after it has been dropped.
  if (!replica_ && (!is_prepared_ || flow.slot.flow == nullptr))
    RetryOnConflict(context, [&] { Prepare(context, dataset_); });
  is_prepared_ = true;
  BatchResult batch{.run = NewRun(flow.slot, NowMillis())};
  if (flow.slot.flow == nullptr) {
    batch.run.report.outcome = FlowReport::Outcome::kNoFlow;
  } else if (replica_) {
    batch = replica_->RunRound(context, result);
  } else {
    if (flow.slot.flow->is_view()) services_.sources.Subscribe(context, flow.id, flow.slot);
    RetryOnConflict(context, [&] { batch = NextBatch(context, flow); });
  }
  result.end = {.has_committed = batch.has_committed,
                .has_more = batch.plan.has_more,
                .due_ms = batch.plan.due_ms};
  if (flow.slot.flow != nullptr && flow.slot.flow->is_view() && flow.slot.flow->has_unknown_reads &&
      flow.done_at_ms > 0)
    result.end.due_ms = flow.done_at_ms + kRecomputeIntervalMs;
  for (const auto& [source, position] : batch.plan.reached)
    result.reached.emplace_back(flow.id, source, position);
  const bool is_done = batch.run.report.outcome == FlowReport::Outcome::kDone;
  if (is_done) result.entries.push_back({flow.id, batch.run});
  if (batch.has_outbox) {
    RetryOnConflict(context, [&] { DeliverOutbox(context, dataset_); });
    has_quarantined_ = result.end.has_committed = true;
  }
  // After a failure, even an attempt without rows is logged, since it shows that the failure is
  // over.
  if (!is_done)
    result.entries.push_back(
        {flow.id, std::move(batch.run), HasLoggedFailure(flow) && !result.lasting_error});
  flow.has_failed = false;
}

// Runs all of one flow's batches for a full refresh, and returns them as one run.
LoggedRun DatasetRunner::Drain(ClientContext& context, RunningFlow& flow) {
  LoggedRun run = NewRun(flow.slot, NowMillis());
  duck::EnvironmentOf(context).script = flow.slot.script().text;
  for (bool has_more = true; has_more;) {
    if (services_.stops)
      Fail(sqlstate::kCancelled, "The full refresh of {} was stopped, and changed nothing",
           dataset_.full_name);
    const BatchResult batch = NextBatch(context, flow);
    AddTo(run.report, batch.run.report);
    has_more = batch.plan.has_more;
  }
  return run;
}

void DatasetRunner::RefreshAll(ClientContext& context, TaskResult& result) {
  storage::ObjectStore& store = duck::StoreOf(context);
  Checkpoint before = CheckpointBeforeRefresh(context, dataset_);
  std::vector<TaskResult::Entry> entries;
  const auto run_flows = [&] {
    entries.clear();
    for (RunningFlow& flow : flows_) {
      if (flow.slot.flow == nullptr) continue;
      flow.inputs.BeginRefresh(store, before.flows[Lower(flow.slot.name())]);
      entries.push_back({flow.id, Drain(context, flow)});
    }
  };
  std::optional<int64_t> version;
  RetryOnConflict(context, [&] { version = Refresh(context, dataset_, run_flows); });
  result.end.has_committed = true;
  for (RunningFlow& flow : flows_) flow.inputs.EndRefresh(store);
  for (TaskResult::Entry& entry : entries) {
    if (entry.run.report.outcome != FlowReport::Outcome::kDone) continue;
    entry.run.report.version = version;
    result.entries.push_back(std::move(entry));
  }
  RetryOnConflict(context, [&] { DeliverOutbox(context, dataset_); });
}

// The rows are correct without maintenance, so an error here is only a warning.
void DatasetRunner::Maintain(ClientContext& context, const DatasetTask& task,
                             std::optional<int64_t> read_since_ms, TaskResult& result) {
  const auto maintain = [&](const Dataset& dataset) {
    try {
      task.kind == DatasetTask::kCompact
          ? CompactTable(context, dataset, services_.budget)
          : ExpireVersions(context, dataset, services_.readers, read_since_ms);
    } catch (const std::exception& exception) {
      const Error error = duck::Translate(exception);
      if (error.sqlstate() == sqlstate::kCommitConflict) return;
      LoggedRun run = NewRun(flows_.front().slot, NowMillis());
      run.report.warnings = {
          Format("Maintenance of {} failed. {}", dataset.full_name, error.message())};
      result.entries.push_back({.flow = task.flow, .run = std::move(run), .is_logged = false});
    }
  };
  if (replica_) {
    for (const Dataset& table : replica_->TakeChangedTables(task.kind)) {
      if (!services_.stops) maintain(table);
    }
    return;
  }
  maintain(dataset_);
  if (has_quarantined_) maintain(dataset_.Quarantine());
}

}  // namespace tarn::pipeline
