#include "pipeline/status/status.h"

#include "base/text.h"
#include "base/time.h"
#include "engine/duck/environment.h"
#include "engine/session/tables.h"
#include "pipeline/run/batch.h"
#include "pipeline/run/flow_target.h"
#include "pipeline/sources/streams.h"
#include "pipeline/sources/view_inputs.h"
#include "sql/commands/listing.h"
#include "sql/dispatch.h"

namespace tarn::pipeline {
namespace {

std::string KindOf(ClientContext& context, const Flow& flow) {
  const sql::Declaration& declared = *flow.declaration;
  if (flow.is_view()) return "materialized view";
  if (declared.cdc)
    return Format("AUTO CDC{}, type {}", declared.cdc->clauses.is_snapshot ? " from snapshots" : "",
                  declared.cdc->clauses.tracked ? 2 : 1);
  return declared.insert && declared.insert->MirrorOf(declared.insert->Evaluate(context))
             ? "mirror"
             : "append";
}

// `flow` is null for a table that has no flow.
FlowPlan DryRun(ClientContext& context, const Dataset& dataset, const Flow* flow, bool is_blocked) {
  FlowPlan plan{.flow = flow != nullptr ? flow->name : dataset.name.parts.back(),
                .table = dataset.full_name,
                .kind = "table"};
  const Script& script = flow != nullptr ? *flow->script : *dataset.script;
  duck::EnvironmentOf(context).script = script.text;
  try {
    if (flow != nullptr) {
      for (const Read& read : flow->reads) {
        if (!read.home && std::ranges::count(plan.inputs, read.label) == 0)
          plan.inputs.push_back(read.label);
      }
      plan.kind = KindOf(context, *flow);
    }
    if (is_blocked) return plan;
    Prepare(context, dataset, DryRunCommitter());
    plan.is_checked = flow == nullptr || DryRunBatch(context, dataset, *flow);
  } catch (const std::exception& exception) {
    plan.error = script.ErrorInScript(context, exception);
  }
  return plan;
}

// What Status reports about one flow.
struct FlowStatus {
  std::string state;
  Backlog backlog;
  std::optional<LoggedRun> success;  // The last successful batch.
  std::optional<Error> error;
};

void Measure(ClientContext& context, const Dataset& dataset, const Flow& flow, FlowStatus& status) {
  sql::BeginStatement(context);
  FlowTarget target(context, dataset);
  if (!target.checkpoint().last_batch.empty()) {
    LoggedRun last = LoggedRun::Parse(target.checkpoint().last_batch);
    if (EqualsFolded(last.report.flow, flow.name) &&
        (!status.success || status.success->started_ms < last.started_ms))
      status.success = std::move(last);
  }
  bool is_behind = false;
  const bool has_begun = flow.is_view() ? target.table() != nullptr
                                        : target.checkpoint().flows.contains(Lower(flow.name));
  if (!HasInputs(context, flow)) {
    status.state = "waiting";
    return;
  }
  if (!flow.is_view()) {
    FileInput files(context);
    status.backlog = Streams(context, dataset, flow, files, target.checkpoint()).Measure();
    is_behind = status.backlog.oldest_ms.has_value();
  } else if (target.checkpoint().is_edited ||
             target.checkpoint().view != DigestOfInputs(context, flow)) {
    status.backlog = InputsSince(context, flow, status.success ? status.success->started_ms : 0);
    is_behind = true;
  }
  status.state = is_behind ? "behind" : has_begun ? "up to date" : "waiting";
}

FlowStatus StatusOf(ClientContext& context, const Dataset& dataset, const Flow& flow, RunLog& log) {
  FlowStatus status{.success = log.Last(dataset.full_name, flow.name, true)};
  try {
    Measure(context, dataset, flow, status);
  } catch (const std::exception& exception) {
    status.error = flow.script->ErrorInScript(context, exception);
    status.state = "stuck";
    return status;
  }
  // A failure is no longer reported once the flow has no backlog, as when the bad input was
  // removed.
  const std::optional<LoggedRun> last = log.Last(dataset.full_name, flow.name, false);
  if (last && last->report.error && status.state == "behind") {
    status.error = last->report.error;
    status.state = "failed";
  }
  return status;
}

}  // namespace

std::vector<FlowPlan> Check(ClientContext& context, const Graph& graph) {
  std::vector<FlowPlan> plans;
  std::vector<bool> has_failed;
  for (const Dataset& dataset : graph) {
    bool fails = false;
    if (dataset.flows.empty())
      fails = plans.emplace_back(DryRun(context, dataset, nullptr, false)).error.has_value();
    for (const Flow& flow : dataset.flows) {
      const bool is_blocked = std::ranges::any_of(
          flow.upstream, [&](size_t input) -> bool { return has_failed[input]; });
      fails |= plans.emplace_back(DryRun(context, dataset, &flow, is_blocked)).error || is_blocked;
    }
    has_failed.push_back(fails);
  }
  return plans;
}

sql::Outcome Status(ClientContext& context, const Graph& graph) {
  RunLog log(engine::TablesOf(context).registry().warehouse());
  std::vector<sql::Row> rows;
  int64_t max_lag_ms = 0;
  int64_t stuck = 0;
  for (const Dataset& dataset : graph) {
    for (const Flow& flow : dataset.flows) {
      const auto [state, backlog, success, error] = StatusOf(context, dataset, flow, log);
      const int64_t lag_ms =
          backlog.oldest_ms ? std::max<int64_t>(NowMillis() - *backlog.oldest_ms, 1) : 0;
      max_lag_ms = std::max(max_lag_ms, lag_ms);
      stuck += state == "stuck" ? 1 : 0;
      rows.push_back(
          {Value(flow.name), Value(dataset.full_name), Value(state),
           TimeValue(success ? std::optional((success->started_ms + success->report.elapsed_ms) /
                                             1000 * 1000)
                             : std::nullopt),
           Value::BIGINT(backlog.files), Value::BIGINT(backlog.bytes),
           Value::BIGINT(backlog.versions), Value::BIGINT(lag_ms / 1000),
           error ? Value(AsText(error->what())) : Value()});
    }
  }
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType number = LogicalType::BIGINT;
  sql::Outcome outcome = sql::Listing(
      {"flow", "table_name", "state", "last_success", "files", "bytes", "versions", "lag_seconds",
       "error"},
      rows, {text, text, text, LogicalType::TIMESTAMP_TZ, number, number, number, number, text});
  outcome.counts = {{"lag_ms", max_lag_ms}, {"stuck", stuck}};
  return outcome;
}

}  // namespace tarn::pipeline
