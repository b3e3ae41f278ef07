#include "pipeline/status/status.h"

#include "base/text.h"
#include "base/time.h"
#include "engine/duck/environment.h"
#include "engine/session/tables.h"
#include "pipeline/replica/topic_check.h"
#include "pipeline/run/batch.h"
#include "pipeline/run/flow_target.h"
#include "pipeline/sources/flow_inputs.h"
#include "pipeline/views/view_inputs.h"
#include "replica/commands/check.h"
#include "replica/commands/stored_replica.h"
#include "replica/run/lake_table.h"
#include "sql/commands/listing.h"
#include "sql/dispatch.h"

namespace tarn::pipeline {
namespace {

void CheckReplica(ClientContext& context, const Flow& flow, FlowPlan& plan) {
  sql::BeginStatement(context);
  Sources sources(context, nullptr);
  replica::Findings findings =
      flow.replica->reads_topics()
          ? CheckTopics(context,
                        {.definition = *flow.replica, .script = flow.script, .sources = sources})
          : replica::Check(context, *flow.replica);
  std::ranges::move(findings.tables, std::back_inserter(plan.inputs));
  plan.warnings = std::move(findings.warnings);
  if (!findings.problems.empty()) throw Error(sqlstate::kBadState, Join(findings.problems, "\n"));
  plan.is_checked = true;
}

FlowPlan DryRun(ClientContext& context, const FlowSlot& slot, FlowInputs& inputs, bool is_blocked) {
  FlowPlan plan{.flow = slot.name(),
                .table = slot.dataset->full_name,
                .kind = slot.kind(),
                .inputs = slot.InputLabels()};
  if (is_blocked) return plan;
  duck::EnvironmentOf(context).script = slot.script().text;
  try {
    if (slot.dataset->replica() != nullptr) {
      CheckReplica(context, *slot.flow, plan);
      return plan;
    }
    Prepare(context, *slot.dataset, DryRunCommitter());
    plan.is_checked = slot.flow == nullptr;
    if (slot.flow != nullptr) DryRunBatch(context, slot, inputs, plan);
  } catch (const std::exception& exception) {
    plan.error = slot.script().ErrorInScript(context, exception);
  }
  return plan;
}

// What Status reports about one flow.
struct FlowStatus {
  std::string state;
  Backlog backlog;
  std::optional<LoggedRun> success;  // The last successful batch.
  std::optional<Error> error;
  bool has_outbox = false;
};

void MeasureReplica(ClientContext& context, const replica::Definition& definition,
                    FlowStatus& status) {
  sql::BeginStatement(context);
  catalog::Catalog& catalog = replica::CatalogOf(context, definition);
  const auto record = catalog::ReplicaRecord::Load(catalog, definition.ns);
  status.state = "waiting";
  if (!record) return;
  if (!record->error.empty()) status.error = Error(sqlstate::kBadState, record->error);
  bool is_copying = false;
  for (const auto& [name, table] : record->tables) {
    is_copying |= table.status == catalog::ReplicaRecord::Table::kCopying;
    if (table.status == catalog::ReplicaRecord::Table::kStopped && !status.error)
      status.error = Error(sqlstate::kBadState,
                           Format("{} is stopped. {}", catalog.FullName(name), table.note));
  }
  if (record->position) {
    status.backlog.bytes =
        replica::Lag::Measure(context, definition.address, definition.options, *record).bytes;
    if (status.backlog.bytes > 0) status.backlog.AddTimestamp(record->as_of_ms);
    status.state = is_copying || status.backlog.bytes > 0 ? "behind" : "up to date";
  }
  if (status.error) status.state = "failed";
}

void Measure(ClientContext& context, const FlowSlot& slot, FlowInputs& inputs, FlowStatus& status) {
  if (slot.flow == nullptr) {
    status.state = "no flow";
    return;
  }
  const Flow& flow = *slot.flow;
  sql::BeginStatement(context);
  FlowTarget target(context, *slot.dataset);
  status.has_outbox = target.checkpoint().outbox.has_value();
  if (!target.checkpoint().last_batch.empty()) {
    LoggedRun last = LoggedRun::Parse(target.checkpoint().last_batch);
    if (EqualsFolded(last.report.flow, flow.name) &&
        (!status.success || status.success->started_ms < last.started_ms))
      status.success = std::move(last);
  }
  bool is_behind = false;
  bool has_begun = target.table() != nullptr;
  if (!HasInputs(context, flow)) {
    status.state = "waiting";
    return;
  }
  if (!flow.is_view()) {
    FlowInputs::Batch input(context, inputs, target.table().get(), target.checkpoint());
    status.backlog = input.Measure();
    has_begun &= input.has_begun();
    is_behind = status.backlog.oldest_ms.has_value();
  } else if (target.checkpoint().is_edited ||
             target.checkpoint().view !=
                 DigestOfView(DigestOfInputs(context, flow), target.table())) {
    status.backlog = InputsSince(context, flow, status.success ? status.success->started_ms : 0);
    is_behind = true;
  }
  status.state = is_behind ? "behind" : has_begun ? "up to date" : "waiting";
}

// Whether the table can be made to match its declaration.
bool CanPrepare(ClientContext& context, const Dataset& dataset) try {
  Prepare(context, dataset, DiscardingCommitter());
  return true;
} catch (const std::exception&) {
  return false;
}

FlowStatus StatusOf(ClientContext& context, const FlowSlot& slot, FlowInputs& inputs, RunLog& log) {
  const std::string& table = slot.dataset->full_name;
  FlowStatus status{.success = log.Last(table, slot.name(), true)};
  duck::EnvironmentOf(context).script = slot.script().text;
  try {
    if (const replica::Definition* replica = slot.dataset->replica()) {
      MeasureReplica(context, *replica, status);
      return status;
    }
    Measure(context, slot, inputs, status);
  } catch (const std::exception& exception) {
    status.error = slot.script().ErrorInScript(context, exception);
    status.state = "stuck";
    return status;
  }
  // A failure is no longer reported once the flow has nothing left to do, as when the bad input was
  // removed.
  const std::optional<LoggedRun> last = log.Last(table, slot.name(), false);
  if (last && last->report.error &&
      (status.state == "behind" || status.has_outbox || !CanPrepare(context, *slot.dataset))) {
    status.error = last->report.error;
    status.state = "failed";
  }
  return status;
}

}  // namespace

std::vector<FlowPlan> Check(ClientContext& context, const Graph& graph) {
  const std::vector<FlowSlot> slots = ListFlows(graph);
  Sources sources(context, nullptr);
  for (FlowId id = 0; id < slots.size(); ++id) sources.Subscribe(context, id, slots[id]);
  std::vector<FlowPlan> plans;
  std::set<size_t> failed;
  for (FlowId id = 0; id < slots.size(); ++id) {
    const FlowSlot& slot = slots[id];
    const bool is_blocked =
        slot.flow != nullptr && std::ranges::any_of(slot.flow->upstream, [&](size_t input) {
          return failed.contains(input);
        });
    FlowInputs inputs(sources, id, slot);
    if (plans.emplace_back(DryRun(context, slot, inputs, is_blocked)).error || is_blocked)
      failed.insert(slot.position);
  }
  return plans;
}

sql::Outcome Status(ClientContext& context, const Graph& graph) {
  RunLog log(engine::TablesOf(context).registry().warehouse());
  const std::vector<FlowSlot> slots = ListFlows(graph);
  Sources sources(context, nullptr);
  std::vector<sql::Row> rows;
  std::map<std::string, int64_t> counts = {{"lag_ms", 0}, {"stuck", 0}, {"failed", 0}};
  for (FlowId id = 0; id < slots.size(); ++id) {
    FlowInputs inputs(sources, id, slots[id]);
    const FlowStatus status = StatusOf(context, slots[id], inputs, log);
    const Backlog& backlog = status.backlog;
    const int64_t lag_ms =
        backlog.oldest_ms ? std::max<int64_t>(NowMillis() - *backlog.oldest_ms, 1) : 0;
    counts["lag_ms"] = std::max(counts["lag_ms"], lag_ms);
    if (status.error) ++counts[status.state];
    std::optional<int64_t> success_ms;
    if (status.success)
      success_ms = (status.success->started_ms + status.success->report.elapsed_ms) / 1000 * 1000;
    rows.push_back({Value(slots[id].name()), Value(slots[id].dataset->full_name),
                    Value(status.state), TimeValue(success_ms), Value::BIGINT(backlog.files),
                    Value::BIGINT(backlog.bytes), Value::BIGINT(backlog.versions),
                    Value::BIGINT(lag_ms / 1000),
                    status.error ? Value(AsText(status.error->what())) : Value()});
  }
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType number = LogicalType::BIGINT;
  sql::Outcome outcome = sql::Listing(
      {"flow", "table_name", "state", "last_success", "files", "bytes", "versions", "lag_seconds",
       "error"},
      rows, {text, text, text, LogicalType::TIMESTAMP_TZ, number, number, number, number, text});
  outcome.counts = std::move(counts);
  return outcome;
}

}  // namespace tarn::pipeline
