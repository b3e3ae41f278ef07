#include "pipeline/run/batch.h"

#include "base/ids.h"
#include "base/time.h"
#include "cdc/change_log/key_changes.h"
#include "cdc/events/events.h"
#include "engine/duck/environment.h"
#include "engine/session/tables.h"
#include "format/table/history/versions.h"
#include "pipeline/run/writes.h"
#include "pipeline/views/refresh_view.h"
#include "pipeline/views/view_inputs.h"
#include "pipeline/views/view_state.h"
#include "sql/dispatch.h"

namespace tarn::pipeline {
namespace {

using Outcome = FlowReport::Outcome;

// A pipeline is in a transaction only during a full refresh.
bool InTransaction(ClientContext& context) {
  return engine::TablesOf(context).transaction() != nullptr;
}

class BatchRun {
 public:
  BatchRun(ClientContext& context, const FlowSlot& slot, FlowInputs& inputs,
           const TargetCommitter& committer, std::atomic<int64_t>& rows)
      : context_(context),
        dataset_(*slot.dataset),
        flow_(*slot.flow),
        inputs_(inputs),
        batch_{.run = {.id = RandomUuid(),
                       .started_ms = NowMillis(),
                       .report = {.flow = flow_.name, .table = dataset_.full_name}}},
        target_(context, dataset_, committer),
        outbox_(context, target_, flow_.name),
        filter_(context, dataset_, outbox_, rows),
        pending_(duck::StoreOf(context)) {}

  BatchResult Run(const BatchOptions& options) {
    options.check_target(target_);
    const Checkpoint& checkpoint = target_.checkpoint();
    if (!checkpoint.last_batch.empty()) options.on_last_batch(checkpoint.last_batch);
    // A table has room for one outbox, so a pending outbox is delivered before the next batch.
    if (checkpoint.outbox && !InTransaction(context_)) {
      batch_.has_outbox = batch_.plan.has_more = true;
    } else if (!HasInputs(context_, flow_)) {
      report().outcome = Outcome::kWaiting;
    } else {
      flow_.is_view() ? RunView(options) : RunStreams(options);
    }
    const duck::Environment& environment = duck::EnvironmentOf(context_);
    report().warnings = environment.warnings;
    std::ranges::move(environment.warning_counter.Report(), std::back_inserter(report().warnings));
    return std::move(batch_);
  }

  void DryRun(FlowPlan& plan) {
    if (!HasInputs(context_, flow_)) return;
    if (flow_.is_view()) {
      CheckMayHoldView(dataset_, target_.checkpoint());
      UncommittedRefresh refresh = CheckView(WriteWith(false));
      target_.Commit(std::move(refresh.write), pending_);
      plan.refresh = std::move(refresh.how);
    }
    plan.is_checked = flow_.is_view() || DryRunStreams();
  }

 private:
  bool DryRunStreams() {
    FlowInputs::Batch input(context_, inputs_, target_.table().get(), target_.checkpoint());
    // A batch takes one snapshot, and any of them shows the columns.
    if (flow_.takes_snapshots())
      inputs_.files().TakeSnapshots([](const files::File&) { return ""; });
    const BatchPlan plan = input.Choose(std::bind_front(&ExpectationFilter::Reject, &filter_));
    input.WithholdRows();
    if (plan.quarantines) CreateQuarantine(context_, dataset_, DryRunCommitter());
    if (!plan.has_columns) return false;
    std::optional<cdc::UncommittedWrite> write = WriteStreams(WriteWith(false), inputs_);
    if (!write) return false;
    input.CheckColumns(*write);
    target_.Commit(std::move(*write), pending_);
    return true;
  }

  FlowReport& report() { return batch_.run.report; }

  WriteContext WriteWith(bool quarantines) {
    return {.context = context_,
            .dataset = dataset_,
            .flow = flow_,
            .target = target_,
            .filter = filter_,
            .pending = pending_,
            .quarantines = quarantines};
  }

  void RunView(const BatchOptions& options) {
    Checkpoint& checkpoint = target_.checkpoint();
    CheckMayHoldView(dataset_, checkpoint);
    const std::string inputs = DigestOfInputs(context_, flow_);
    const bool is_current =
        checkpoint.view == DigestOfView(inputs, target_.table()) && !checkpoint.is_edited;
    if (is_current &&
        (options.recompute == BatchOptions::kNever ||
         (options.recompute == BatchOptions::kIfUnsure && !ViewState::Of(checkpoint).plan.empty())))
      return;
    options.on_start(std::nullopt);
    UncommittedRefresh refresh =
        RefreshView(WriteWith(false), options.recompute == BatchOptions::kInFull);
    checkpoint.view = DigestOfView(inputs, target_.table());
    report().refresh = std::move(refresh.how);
    outbox_.Finish(pending_);
    if (ExpectsQuarantine(dataset_)) target_.ReplaceQuarantine();
    Commit(std::move(refresh.write));
  }

  void RunStreams(const BatchOptions& options) {
    FlowInputs::Batch input(context_, inputs_, target_.table().get(), target_.checkpoint());
    if (flow_.takes_snapshots())
      inputs_.files().TakeSnapshots(std::bind_front(&BatchRun::RankOf, this));
    BatchPlan& plan = batch_.plan =
        input.Choose(std::bind_front(&ExpectationFilter::Reject, &filter_));
    if (plan.quarantines && !InTransaction(context_))
      CreateQuarantine(context_, dataset_, RealCommitter());
    if (target_.table() && !plan.is_new) return input.PassWithoutBatch();
    // Even a batch without rows creates the table, so that the flows which read it can run.
    if (!plan.has_columns) return Wait(input, false);
    options.on_start(plan.size);
    duck::Environment& environment = duck::EnvironmentOf(context_);
    environment.warning_counter.Clear();
    std::optional<cdc::UncommittedWrite> write;
    try {
      write = WriteStreams(WriteWith(plan.quarantines), inputs_);
      if (write) options.check_counts(write->counts);
    } catch (const cdc::NeedsLaterEvents&) {
      if (!inputs_.topics().Enlarge()) throw;
      return Wait(input, true);
    }
    if (!write) {
      environment.Warn("The flow's input so far has no values from which to infer column types");
      return Wait(input, plan.has_more &&
                             (inputs_.files().has_more_files() || inputs_.topics().has_more()));
    }
    outbox_.Finish(pending_);
    if (ChangesTable(*write) || !input.Pass(*write))
      return input.Commit(*write, pending_, HasRows(), [&] { Commit(std::move(*write)); });
    // Input that was only for other tables is not worth a line in the log.
    Count(write->counts);
    if (report().counts.at("rows") == 0)
      report() = {.flow = flow_.name, .table = dataset_.full_name};
  }

  // `takes_more` says that the next batch should look further through the same input.
  void Wait(FlowInputs::Batch& input, bool takes_more) {
    BatchPlan& plan = batch_.plan;
    report().outcome = Outcome::kWaiting;
    plan.has_more = takes_more || plan.is_outdated;
    if (plan.size.oldest_ms) plan.reached.clear();  // The batch's input is still unread.
    input.PassWithoutBatch();
    if (!takes_more) inputs_.files().PutBack();
  }

  // Even an event that changed no row counts, since it could after a RESTORE.
  bool HasRows() { return filter_.has_accepted_rows() || target_.checkpoint().outbox; }

  bool ChangesTable(const cdc::UncommittedWrite& write) {
    return HasRows() || write.has_effect || !write.change.metadata.empty() || target_.is_staged();
  }

  // A snapshot with no sequence sorts first, so that its error comes before any other is applied.
  std::string RankOf(const files::File& file) const {
    const std::optional<Value> sequence = SnapshotSequence(context_, flow_, file);
    return sequence ? cdc::Sequence::Of(*sequence).bytes : "";
  }

  void Count(const cdc::Counts& counts) {
    FlowReport& done = report();
    done.outcome = Outcome::kDone;
    done.batches = 1;
    done.counts = {{"inserted", counts.inserted},
                   {"updated", counts.updated},
                   {"deleted", counts.deleted},
                   {"stale", counts.stale}};
    if (const int64_t skipped = duck::EnvironmentOf(context_).warning_counter.skipped();
        skipped > 0)
      done.counts["skipped"] = skipped;
    filter_.AddCounts(done);
    done.elapsed_ms = NowMillis() - batch_.run.started_ms;
  }

  void Commit(cdc::UncommittedWrite write) {
    Count(write.counts);
    FlowReport& done = report();
    done.version = write.table->committer().next_version_number();
    batch_.has_outbox = target_.checkpoint().outbox.has_value();
    target_.checkpoint().last_batch = InTransaction(context_) ? "" : batch_.run.ToText();
    if (const auto version = target_.Commit(std::move(write), pending_))
      done.version = table::Label(*version);
    batch_.has_committed = true;
    batch_.stored_run = target_.checkpoint().last_batch;
    done.elapsed_ms = NowMillis() - batch_.run.started_ms;
  }

  ClientContext& context_;
  const Dataset& dataset_;
  const Flow& flow_;
  FlowInputs& inputs_;
  BatchResult batch_;
  FlowTarget target_;
  OutboxWriter outbox_;
  ExpectationFilter filter_;
  table::PendingFiles pending_;
};

}  // namespace

BatchResult RunBatch(ClientContext& context, const FlowSlot& slot, FlowInputs& inputs,
                     const BatchOptions& options, std::atomic<int64_t>& rows) {
  sql::BeginStatement(context);
  const spark::DialectScope dialect(context, slot.flow->dialect);
  return BatchRun(context, slot, inputs, RealCommitter(), rows).Run(options);
}

void DryRunBatch(ClientContext& context, const FlowSlot& slot, FlowInputs& inputs, FlowPlan& plan) {
  sql::BeginStatement(context);
  std::atomic<int64_t> rows = 0;
  const spark::DialectScope dialect(context, slot.flow->dialect);
  BatchRun(context, slot, inputs, DryRunCommitter(), rows).DryRun(plan);
}

void Prepare(ClientContext& context, const Dataset& dataset, const TargetCommitter& committer) {
  sql::BeginStatement(context);
  if (!dataset.is_view()) FlowTarget(context, dataset, committer).ApplyDeclaration();
  if (ExpectsQuarantine(dataset) && !InTransaction(context))
    CreateQuarantine(context, dataset, committer);
}

}  // namespace tarn::pipeline
