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
        batch_{{RandomUuid(), NowMillis(), {flow.name, dataset.full_name}}},
        target_(context, dataset, options.is_rehearsal),
        outbox_(context, target_, flow.name),
        filter_(context, dataset, flow, outbox_, rows) {}

  Batch Run() {
    const Checkpoint& checkpoint = target_.checkpoint();
    if (options_.on_last_batch && !checkpoint.last_batch.empty())
      options_.on_last_batch(checkpoint.last_batch);
    // A table has one outbox, so that goes first.
    if (checkpoint.outbox && !options_.is_rehearsal && !InTransaction(context_)) {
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

  Write MakeWrite(bool quarantines) {
    return {context_,
            dataset_,
            flow_,
            target_,
            filter_,
            quarantines,
            options_.is_rehearsal,
            std::bind_front(&BatchRun::Commit, this)};
  }

  void RunView() {
    Checkpoint& checkpoint = target_.checkpoint();
    if (checkpoint.view.empty() && (checkpoint.had_rows || !checkpoint.flows.empty())) {
      Fail(sqlstate::kWrongKind,
           "{} is a table with rows of its own, which a materialized view would overwrite. Drop "
           "it, or "
           "run with --full-refresh and --force.",
           dataset_.full_name);
    }
    const std::string digest = DigestOfInputs(context_, flow_);
    const bool is_edited = std::exchange(checkpoint.is_edited, false);
    if (std::exchange(checkpoint.view, digest) != digest || is_edited || options_.recomputes ||
        options_.is_rehearsal)
      WriteView(MakeWrite(false));
  }

  void RunStreams() {
    const auto& cdc = flow_.declaration->cdc;
    const bool is_snapshot = cdc && cdc->flow.is_snapshot;
    Streams& streams = streams_.emplace(context_, dataset_, flow_, files_, target_.checkpoint());
    const BatchPlan plan =
        streams.Choose(std::bind_front(&ExpectationFilter::Reject, &filter_),
                       is_snapshot ? std::bind_front(&BatchRun::RankOf, this) : FileInput::Rank(),
                       options_.is_rehearsal);
    batch_.has_more = plan.has_more;
    if (plan.quarantines && !InTransaction(context_))
      CreateQuarantine(context_, dataset_, options_.is_rehearsal);
    if (target_.table() && !plan.is_new && !options_.is_rehearsal) return;
    // Even without rows, a batch makes the table, so that what reads it can run.
    if (!plan.has_columns) {
      report().outcome = Outcome::kWaiting;
      batch_.has_more = false;
      return;
    }
    duck::EnvironmentOf(context_).warning_counter.Clear();
    const files::File* snapshot = is_snapshot ? files_.first() : nullptr;
    try {
      cdc ? WriteAutoCdc(MakeWrite(plan.quarantines), snapshot)
          : WriteInsert(MakeWrite(plan.quarantines));
    } catch (const std::exception& exception) {
      const Error error = duck::Translate(exception);
      if (snapshot != nullptr && error.sqlstate().starts_with("2"))
        InFile(snapshot->path, [&] { throw error; });
      if (is_snapshot || !files_.WaitForColumns()) throw;
      report().outcome = Outcome::kWaiting;
      batch_.has_more &= files_.has_more_files();
      duck::EnvironmentOf(context_).Warn(
          "Its files so far have no values to tell their columns by");
    }
  }

  // One whose sequence is unknown comes first, and fails.
  std::string RankOf(const files::File& file) const {
    const std::optional<Value> sequence = SnapshotSequence(context_, flow_, file);
    return sequence ? cdc::Sequence::Of(*sequence).bytes : "";
  }

  void Commit(const cdc::State* state, const cdc::Counts& counts, table::Change& change,
              table::PendingFiles& pending) {
    const table::Table& table = *target_.table();
    if (streams_) streams_->FollowColumns(table, change.schema.value_or(table.schema()));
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
    done.version = table.next_version_number();
    done.elapsed_ms = NowMillis() - batch_.run.started_ms;
    if (!options_.is_rehearsal) {
      if (!flow_.is_view()) files_.Record(table, pending);
      outbox_.Finish(pending);
      if (flow_.is_view() && ExpectsQuarantine(dataset_)) target_.ReplaceQuarantine();
      batch_.has_outbox = target_.checkpoint().outbox.has_value();
      target_.checkpoint().last_batch = InTransaction(context_) ? "" : batch_.run.ToText();
    }
    if (const auto version = target_.Commit(state, change, pending))
      done.version = table::Label(*version);
    done.elapsed_ms = NowMillis() - batch_.run.started_ms;
  }

  ClientContext& context_;
  const Dataset& dataset_;
  const Flow& flow_;
  FileInput& files_;
  const BatchOptions& options_;
  Batch batch_;
  Target target_;
  OutboxWriter outbox_;
  ExpectationFilter filter_;
  std::optional<Streams> streams_;  // unless the flow is a view
};

}  // namespace

Batch RunBatch(ClientContext& context, const Dataset& dataset, const Flow& flow, FileInput& files,
               const BatchOptions& options, std::atomic<int64_t>& rows) {
  sql::BeginStatement(context);
  return BatchRun(context, dataset, flow, files, options, rows).Run();
}

void Prepare(ClientContext& context, const Dataset& dataset, bool is_rehearsal) {
  sql::BeginStatement(context);
  if (!dataset.is_view()) Target(context, dataset, is_rehearsal).Conform();
  if (ExpectsQuarantine(dataset) && !InTransaction(context))
    CreateQuarantine(context, dataset, is_rehearsal);
}

}  // namespace tarn::pipeline
