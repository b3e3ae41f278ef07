#include "pipeline/run/replica_runner.h"

#include "base/time.h"
#include "pipeline/replica/topic_replica.h"
#include "sql/dispatch.h"

namespace tarn::pipeline {

namespace {

std::unique_ptr<replica::Replicator> Follow(const RunServices& services, FlowId id,
                                            const FlowSlot& slot) {
  const replica::Definition& definition = *slot.dataset->replica();
  replica::Host host{
      .connect = services.connect,
      .is_stopped = [&stops = services.stops] { return stops.load(); },
      .warn = std::bind_front(services.warn, id),
      .show_progress = std::bind_front(&FlowBoard::SetCopyProgress, &services.board, id),
      .is_continuous = services.options.continuous};
  if (!definition.reads_topics()) return replica::FollowDatabase(definition, std::move(host));
  return FollowTopics({.definition = definition,
                       .script = slot.flow->script,
                       .sources = services.sources,
                       .flow = id},
                      std::move(host), services.options.force);
}

}  // namespace

ReplicaRunner::ReplicaRunner(const RunServices& services, FlowId id, const FlowSlot& slot)
    : services_(services),
      id_(id),
      slot_(slot),
      interval_ms_(
          replica::Options::From(slot.dataset->replica()->address, slot.dataset->replica()->options)
              .interval_ms.value_or(services.options.poll_ms)),
      replicator_(Follow(services, id, slot)) {}

BatchResult ReplicaRunner::RunRound(ClientContext& context, TaskResult& result) {
  BatchResult batch{.run = NewRun(slot_, NowMillis())};
  sql::BeginStatement(context);
  // The lag goes on growing if the round fails.
  if (as_of_ms_) services_.board.SetOldestInput(id_, *as_of_ms_);
  const int64_t started_ms = std::exchange(busy_since_ms_, {}).value_or(batch.run.started_ms);
  replica::Round round = replicator_->RunRound(context);
  if (round.has_more && round.committed.empty()) busy_since_ms_ = started_ms;
  services_.board.SetOldestInput(id_, as_of_ms_.emplace(round.as_of_ms));

  for (const Error& error : round.errors) {
    LoggedRun run = NewRun(slot_, batch.run.started_ms);
    run.report.outcome = FlowReport::Outcome::kFailed;
    run.report.error = last_stop_ = error;
    result.table_errors.push_back(std::move(run));
  }
  if (round.has_stopped_tables) result.lasting_error = last_stop_;
  services_.board.SetReplica(id_, std::move(round.state));
  batch.plan.has_more = round.has_more;
  batch.plan.due_ms = batch.run.started_ms + interval_ms_;
  batch.has_committed = !round.committed.empty();
  if (!batch.has_committed) return batch;

  FlowReport& report = batch.run.report;
  report.outcome = FlowReport::Outcome::kDone;
  report.batches = 1;
  report.elapsed_ms = NowMillis() - started_ms;
  report.counts = {{"rows", round.counts.events},     {"inserted", round.counts.inserted},
                   {"updated", round.counts.updated}, {"deleted", round.counts.deleted},
                   {"stale", round.counts.stale},     {"rejected", round.rejected}};
  const std::scoped_lock lock(mutex_);
  for (const DatasetTask::Kind kind : {DatasetTask::kCompact, DatasetTask::kExpire})
    changed_[kind].insert(round.committed.begin(), round.committed.end());
  return batch;
}

std::vector<Dataset> ReplicaRunner::TakeChangedTables(DatasetTask::Kind maintenance) {
  const std::scoped_lock lock(mutex_);
  std::vector<Dataset> tables;
  for (const catalog::TableName& name : std::exchange(changed_[maintenance], {})) {
    std::vector<std::string> parts = Split(name.ns, '.');
    parts.insert(parts.begin(), slot_.dataset->replica()->catalog);
    parts.push_back(name.name);
    tables.push_back({.name = {parts}, .full_name = Join(parts, ".")});
  }
  return tables;
}

}  // namespace tarn::pipeline
