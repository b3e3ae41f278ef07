#include "pipeline/replica/topic_table.h"

#include "base/limits.h"
#include "base/time.h"
#include "cdc/change_log/key_changes.h"
#include "engine/commit/turns.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "pipeline/plan/reads.h"
#include "pipeline/quality/quarantine.h"
#include "pipeline/run/dataset_runner.h"
#include "pipeline/run/refresh.h"
#include "replica/run/lake_table.h"
#include "sql/dispatch.h"

namespace tarn::pipeline {
namespace {

// Returns the names of the columns by which AUTO CDC has kept the table, if it has.
std::vector<std::string> StoredKeyOf(ClientContext& context, const table::Table& table) {
  std::vector<std::string> names;
  const cdc::State state = cdc::LoadState(duck::StoreOf(context), table).value_or(cdc::State());
  for (const int id : state.key_ids) {
    const auto field = std::ranges::find(table.schema().fields, id, &table::Field::id);
    if (field != table.schema().fields.end()) names.push_back(field->name);
  }
  return names;
}

std::vector<std::string> ChooseKey(ClientContext& context, const replica::Definition& definition,
                                   const catalog::TableName& name, const TableTopic& source,
                                   const replica::TableRules* rules, bool keeps_key) {
  const table::TablePtr table = replica::LoadOwnTable(context, definition, name);
  if (rules != nullptr && !rules->keys.empty()) return rules->keys;
  std::vector<std::string> key =
      table && keeps_key ? StoredKeyOf(context, *table) : std::vector<std::string>();
  if (key.empty()) key = source.key;
  if (key.empty()) {
    Fail(sqlstate::kBadState,
         "The records of {} have no key. Name the columns that identify a row, as in: TABLE {} "
         "(KEYS (id))",
         source.topic.name, source.table.FullName());
  }
  return key;
}

OptionMap StreamOptionsOf(const replica::Definition& definition, const replica::TableRules& rules) {
  OptionMap options = definition.options;
  options.erase("interval");
  options["format"] = "debezium";
  std::vector<std::string> columns;
  columns.reserve(rules.types.size());
  for (const table::Field& field : rules.types)
    columns.push_back(Format("{} {}", sql::Quoted(field.name), duck::TypeName(field.type)));
  if (!columns.empty()) options["schema"] = Join(columns, ", ");
  if (!rules.columns.empty() && FindText(options, "on_error"))
    Fail(sqlstate::kUnsupported,
         "A bad record could show the columns that TABLE {} leaves out, so the replica takes no "
         "'on_error'",
         rules.table.ToString());
  return options;
}

Graph Declare(ClientContext& context, const TopicTable::Shared& shared,
              const catalog::TableName& name, const TableTopic& source,
              const replica::TableRules& rules, std::vector<std::string> key) {
  const replica::Definition& definition = shared.definition;
  sql::Name target{Split(name.ns, '.')};
  target.parts.insert(target.parts.begin(), definition.catalog);
  target.parts.push_back(name.name);

  table::NewTable given;
  given.format = definition.declares_format || !replica::LoadOwnTable(context, definition, name)
                     ? definition.format
                     : "";
  given.properties = definition.properties;
  given.properties[catalog::kReplicaKey] = definition.ns;
  given.partitioning = rules.partitioning;
  const auto table = std::make_shared<sql::Declaration>(
      sql::Declaration{.kind = sql::Declaration::kStreamingTable, .name = target});
  table->spec.emplace(std::move(given));

  cdc::AutoCdcClauses clauses{.keys = std::move(key),
                              .columns = {.except = rules.excludes, .names = rules.columns}};
  if (rules.keeps_history) clauses.tracked.emplace();
  const std::string servers = connector::TopicAddress::Parse(definition.address.uri).servers;
  const sql::Name path{
      .parts = {Format("{}://{}/{}", definition.address.scheme, servers, source.topic.name)},
      .is_path = true};
  const OptionMap options = StreamOptionsOf(definition, rules);
  const auto declared = std::make_shared<sql::Declaration>(
      sql::Declaration{.kind = sql::Declaration::kFlow, .name = {{"replica"}}});
  Flow flow{.name = "replica",
            .script = shared.script,
            .declaration = declared,
            .text = Json{source.topic.name, clauses.keys, options}.dump()};
  declared->cdc.emplace(target, sql::StreamRef(path, options), std::move(clauses));
  FindReads(context, {}, *declared, flow);
  return {{.name = target,
           .full_name = Join(target.parts, "."),
           .script = shared.script,
           .declaration = table,
           .flows = {std::move(flow)}}};
}

}  // namespace

TopicTable::TopicTable(ClientContext& context, const Shared& shared, const catalog::TableName& name,
                       const TableTopic& source, const replica::TableRules* rules, bool keeps_key)
    : sources_(shared.sources),
      graph_(Declare(context, shared, name, source,
                     rules != nullptr ? *rules : replica::TableRules(),
                     ChooseKey(context, shared.definition, name, source, rules, keeps_key))),
      slot_(ListFlows(graph_)[0]),
      inputs_(shared.sources, shared.flow, slot_),
      accepts_late_start_(shared.definition.options.contains("start")) {
  if (rules == nullptr || rules->keys.empty())
    key_columns_ = slot_.flow->declaration->cdc.value().clauses.keys;
}

void TopicTable::Assign(TopicInput::Assignment assignment) {
  assignment.key_columns = key_columns_;
  inputs_.topics().Assign(std::move(assignment));
}

// An idle table is looked at now and then, since a user may have dropped it or restored it.
bool TopicTable::is_due() const { return NowMillis() >= due_ms_; }

void TopicTable::RunBatches(ClientContext& context, const std::string& topic_id,
                            FlowReport& report) {
  const auto is_stopped = [this] { return sources_.is_stopped() && sources_.is_stopped()(); };
  const auto check_target = [](FlowTarget& target) {
    if (target.checkpoint().had_rows)
      Fail(sqlstate::kBadState,
           "{} has rows from another source. To replace them, run with --full-refresh and --force.",
           target.table()->name());
  };
  const auto check_counts = [this](const cdc::Counts& counts) {
    if (counts.incomplete == 0 || accepts_late_start_) return;
    throw cdc::NeedsLaterEvents(
        sqlstate::kLogGap,
        Format("The topic lacks a large value of {}, whose event leaves the value out. If the "
               "row's key has changed, the table goes on when the delete of its old key arrives. "
               "Otherwise the value is lost, as through compaction: have the connector take a "
               "snapshot of the table.",
               Count(counts.incomplete, "row")));
  };
  std::atomic<int64_t> rows = 0;
  for (bool has_more = true; has_more;) {
    if (is_stopped()) Fail(sqlstate::kCancelled, "The replica was stopped");
    BatchResult batch;
    engine::RetryOnConflict(context, limits::kCommitAttempts, is_stopped, [&] {
      batch = RunBatch(context, slot_, inputs_,
                       {.check_target = check_target, .check_counts = check_counts}, rows);
    });
    AddTo(report, batch.run.report);
    has_more = batch.plan.has_more;
    due_ms_ = std::min(NowMillis() + kMillisPerMinute, batch.plan.due_ms.value_or(INT64_MAX));
    if (batch.has_outbox && engine::TablesOf(context).transaction() == nullptr)
      DeliverOutbox(context, graph_[0]);
    const auto& places = inputs_.topics().reached().topics;
    const bool is_unread =
        batch.run.report.outcome == FlowReport::Outcome::kWaiting && batch.plan.size.bytes > 0;
    if (is_unread || !places.contains(topic_id)) continue;
    next_.clear();
    for (const TopicPlace::Partition& partition : places.at(topic_id).partitions)
      next_.push_back(partition.next);
  }
}

void TopicTable::Advance(ClientContext& context, const TopicInput::Assignment& assignment,
                         FlowReport& report) {
  if (!std::exchange(is_prepared_, true)) Prepare(context, graph_[0]);
  Assign(assignment);
  RunBatches(context, assignment.topic.id, report);
}

void TopicTable::Refresh(ClientContext& context, const TopicInput::Assignment& assignment,
                         bool is_forced, FlowReport& report) {
  sql::BeginStatement(context);
  CheckMayRefresh(context, graph_, {0}, is_forced);
  TopicInput::Assignment afresh = assignment;
  afresh.accepts_late_start = is_forced;
  Assign(std::move(afresh));
  storage::ObjectStore& store = duck::StoreOf(context);
  pipeline::Refresh(context, graph_[0], [&] {
    inputs_.BeginRefresh(store, {});
    RunBatches(context, assignment.topic.id, report);
  });
  inputs_.EndRefresh(store);
  DeliverOutbox(context, graph_[0]);
}

void TopicTable::DryRun(ClientContext& context, const TopicInput::Assignment& assignment) {
  Prepare(context, graph_[0], DryRunCommitter());
  Assign(assignment);
  FlowPlan plan;
  DryRunBatch(context, slot_, inputs_, plan);
}

}  // namespace tarn::pipeline
