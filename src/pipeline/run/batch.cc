#include "pipeline/run/batch.h"

#include "base/ids.h"
#include "base/time.h"
#include "cdc/events/events.h"
#include "engine/duck/environment.h"
#include "engine/session/tables.h"
#include "format/table/history/versions.h"
#include "pipeline/run/writes.h"
#include "pipeline/sources/streams.h"
#include "pipeline/sources/view_inputs.h"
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
  BatchRun(ClientContext& context, const Dataset& dataset, const Flow& flow, FileInput& files,
           const BatchOptions& options, std::atomic<int64_t>& rows)
      : context_(context),
        dataset_(dataset),
        flow_(flow),
        files_(files),
        options_(options),
        batch_{.run = {.id = RandomUuid(),
                       .started_ms = NowMillis(),
                       .report = {.flow = flow.name, .table = dataset.full_name}}},
        target_(context, dataset),
        outbox_(context, target_, flow.name),
        filter_(context, dataset, flow, outbox_, rows) {}

  BatchResult Run() {
    const Checkpoint& checkpoint = target_.checkpoint();
    if (options_.on_last_batch && !checkpoint.last_batch.empty())
      options_.on_last_batch(checkpoint.last_batch);
    // A table has room for one outbox, so a pending outbox is delivered before the next batch.
    if (checkpoint.outbox && !InTransaction(context_)) {
      batch_.has_outbox = batch_.has_more = true;
    } else if (!HasInputs(context_, flow_)) {
      report().outcome = Outcome::kWaiting;
    } else {
      flow_.is_view() ? RunView() : RunStreams();
    }
    const duck::Environment& environment = duck::EnvironmentOf(context_);
    report().warnings = environment.warnings;
    std::ranges::move(environment.warning_counter.Report(), std::back_inserter(report().warnings));
    return std::move(batch_);
  }

 private:
  FlowReport& report() { return batch_.run.report; }

  WriteContext WriteWith(table::PendingFiles& pending, bool quarantines) {
    return {.context = context_,
            .dataset = dataset_,
            .flow = flow_,
            .target = target_,
            .filter = filter_,
            .pending = pending,
            .quarantines = quarantines};
  }

  void RunView() {
    Checkpoint& checkpoint = target_.checkpoint();
    CheckMayHoldView(dataset_, checkpoint);
    const std::string digest = DigestOfInputs(context_, flow_);
    const bool is_edited = std::exchange(checkpoint.is_edited, false);
    if (std::exchange(checkpoint.view, digest) == digest && !is_edited && !options_.recomputes)
      return;
    table::PendingFiles pending(duck::StoreOf(context_));
    Commit(WriteView(WriteWith(pending, false)), pending);
  }

  void RunStreams() {
    const auto& cdc = flow_.declaration->cdc;
    const bool is_snapshot = cdc && cdc->clauses.is_snapshot;
    Streams streams(context_, dataset_, flow_, files_, target_.checkpoint());
    const BatchPlan plan =
        streams.Choose(std::bind_front(&ExpectationFilter::Reject, &filter_),
                       is_snapshot ? std::bind_front(&BatchRun::RankOf, this) : FileInput::Rank());
    batch_.has_more = plan.has_more;
    if (plan.quarantines && !InTransaction(context_))
      CreateQuarantine(context_, dataset_, RealCommitter());
    if (target_.table() && !plan.is_new) return;
    // Even a batch without rows creates the table, so that the flows which read it can run.
    if (!plan.has_columns) {
      report().outcome = Outcome::kWaiting;
      batch_.has_more = false;
      return;
    }
    duck::Environment& environment = duck::EnvironmentOf(context_);
    environment.warning_counter.Clear();
    table::PendingFiles pending(*environment.io.store);
    std::optional<cdc::UncommittedWrite> write =
        WriteStreams(WriteWith(pending, plan.quarantines), files_);
    if (!write) {
      report().outcome = Outcome::kWaiting;
      batch_.has_more &= files_.has_more_files();
      environment.Warn("The flow's files so far have no values from which to infer column types");
      return;
    }
    streams.FollowColumns(*write);
    files_.Record(*write->table, pending);
    Commit(std::move(*write), pending);
  }

  // A snapshot with no sequence sorts first, so that its error comes before any other is applied.
  std::string RankOf(const files::File& file) const {
    const std::optional<Value> sequence = SnapshotSequence(context_, flow_, file);
    return sequence ? cdc::Sequence::Of(*sequence).bytes : "";
  }

  void Commit(cdc::UncommittedWrite write, table::PendingFiles& pending) {
    const cdc::Counts& counts = write.counts;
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
    done.version = write.table->committer().next_version_number();
    done.elapsed_ms = NowMillis() - batch_.run.started_ms;
    outbox_.Finish(pending);
    if (flow_.is_view() && ExpectsQuarantine(dataset_)) target_.ReplaceQuarantine();
    batch_.has_outbox = target_.checkpoint().outbox.has_value();
    target_.checkpoint().last_batch = InTransaction(context_) ? "" : batch_.run.ToText();
    if (const auto version = target_.Commit(std::move(write), pending))
      done.version = table::Label(*version);
    done.elapsed_ms = NowMillis() - batch_.run.started_ms;
  }

  ClientContext& context_;
  const Dataset& dataset_;
  const Flow& flow_;
  FileInput& files_;
  const BatchOptions& options_;
  BatchResult batch_;
  FlowTarget target_;
  OutboxWriter outbox_;
  ExpectationFilter filter_;
};

}  // namespace

BatchResult RunBatch(ClientContext& context, const Dataset& dataset, const Flow& flow,
                     FileInput& files, const BatchOptions& options, std::atomic<int64_t>& rows) {
  sql::BeginStatement(context);
  return BatchRun(context, dataset, flow, files, options, rows).Run();
}

bool DryRunBatch(ClientContext& context, const Dataset& dataset, const Flow& flow) {
  sql::BeginStatement(context);
  FlowTarget target(context, dataset, DryRunCommitter());
  if (!HasInputs(context, flow)) return false;
  OutboxWriter outbox(context, target, flow.name);
  std::atomic<int64_t> rows = 0;
  ExpectationFilter filter(context, dataset, flow, outbox, rows);
  table::PendingFiles pending(duck::StoreOf(context));
  const WriteContext write{.context = context,
                           .dataset = dataset,
                           .flow = flow,
                           .target = target,
                           .filter = filter,
                           .pending = pending};
  if (flow.is_view()) {
    CheckMayHoldView(dataset, target.checkpoint());
    target.Commit(WriteViewColumns(write), pending);
    return true;
  }

  FileInput files(context);
  Streams streams(context, dataset, flow, files, target.checkpoint());
  // A batch takes one snapshot, and any of them shows the columns.
  const auto& cdc = flow.declaration->cdc;
  const FileInput::Rank any_order = [](const files::File&) { return ""; };
  const BatchPlan plan = streams.Choose(std::bind_front(&ExpectationFilter::Reject, &filter),
                                        cdc && cdc->clauses.is_snapshot ? any_order : nullptr);
  streams.WithholdRows();
  if (plan.quarantines) CreateQuarantine(context, dataset, DryRunCommitter());
  if (!plan.has_columns) return false;
  std::optional<cdc::UncommittedWrite> written = WriteStreams(write, files);
  if (!written) return false;
  streams.FollowColumns(*written);
  target.Commit(std::move(*written), pending);
  return true;
}

void Prepare(ClientContext& context, const Dataset& dataset, const TargetCommitter& committer) {
  sql::BeginStatement(context);
  if (!dataset.is_view()) FlowTarget(context, dataset, committer).ApplyDeclaration();
  if (ExpectsQuarantine(dataset) && !InTransaction(context))
    CreateQuarantine(context, dataset, committer);
}

}  // namespace tarn::pipeline
