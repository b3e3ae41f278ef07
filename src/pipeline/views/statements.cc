#include "pipeline/views/statements.h"

#include "catalog/options.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/session/tables.h"
#include "pipeline/plan/reads.h"
#include "pipeline/quality/quarantine.h"
#include "pipeline/run/batch.h"
#include "pipeline/run/flow_target.h"
#include "pipeline/views/determinism.h"
#include "pipeline/views/view_state.h"
#include "sql/commands/materialized_views.h"
#include "sql/dispatch.h"
#include "sql/resolver/views.h"

namespace tarn::pipeline {
namespace {

spark::Dialect DialectOf(const ViewStatement& statement) {
  const auto name = statement.settings.find(spark::kDialectSetting);
  return name != statement.settings.end() ? spark::ParseDialect(name->second)
                                          : spark::Dialect::kTarn;
}

// Gives the session a view's text and settings, for the lifetime of this object.
class ViewSession {
 public:
  explicit ViewSession(ClientContext& context)
      : context_(context),
        settings_(context.config.user_settings),
        script_(duck::EnvironmentOf(context).script) {}
  ViewSession(const ViewSession&) = delete;
  ViewSession& operator=(const ViewSession&) = delete;
  ~ViewSession() {
    context_.config.user_settings = settings_;
    duck::EnvironmentOf(context_).script = script_;
  }

  void Use(const Script& script, const std::map<std::string, std::string>& settings) {
    duck::EnvironmentOf(context_).script = script.text;
    const std::map<std::string, std::string> current = ResultSettings(context_);
    for (const auto& [name, value] : current) {
      if (!settings.contains(name) || settings.at(name) == value) continue;
      duck::Run(context_, dd::make_uniq<dd::SetVariableStatement>(
                              Identifier(name), duck::Constant(Value(settings.at(name))),
                              dd::SetScope::SESSION));
    }
  }

 private:
  ClientContext& context_;
  dd::LocalUserSettings settings_;
  std::shared_ptr<const std::string> script_;
};

// Returns nothing unless the table is a materialized view.
std::optional<ViewState> LoadViewState(ClientContext& context, const sql::ResolvedTable& name) {
  if (name.is_files) return std::nullopt;
  const table::TablePtr table = name.Load(context);
  const std::optional<cdc::State> state = cdc::LoadState(duck::StoreOf(context), *table);
  if (!state || state->checkpoint.empty()) return std::nullopt;
  const Checkpoint checkpoint = Checkpoint::From(*state, *table);
  return checkpoint.view.empty() ? std::nullopt : std::optional(ViewState::Of(checkpoint));
}

ViewState GetViewState(ClientContext& context, const sql::ResolvedTable& name) {
  if (auto state = LoadViewState(context, name)) return std::move(*state);
  Fail(sqlstate::kWrongKind, "{} is a table, not a materialized view", name.FullName());
}

ViewStatement StatementOf(ClientContext& context, const sql::ResolvedTable& name) {
  if (auto statement = GetViewState(context, name).statement) return std::move(*statement);
  Fail(sqlstate::kWrongKind,
       "The materialized view {} is declared in a pipeline's file. Refresh it with: tarn pipeline "
       "run FILE",
       name.FullName());
}

Dataset DeclareView(ClientContext& context, const sql::ResolvedTable& table,
                    const std::shared_ptr<const Script>& script, const ViewStatement& statement) {
  const auto parsed = sql::ParseStoredStatement(context, statement.sql, DialectOf(statement));
  const sql::Command* command = parsed ? sql::CommandOf(*parsed) : nullptr;
  const std::shared_ptr<sql::Declaration> declaration =
      command != nullptr ? command->Declare() : nullptr;
  if (!declaration || declaration->kind != sql::Declaration::kMaterializedView)
    Fail(sqlstate::kBadView, "The stored text of {} is not CREATE MATERIALIZED VIEW",
         table.FullName());
  // The table may have been renamed since the statement was written.
  sql::Name name{Split(table.name.ns, '.')};
  name.parts.insert(name.parts.begin(), table.catalog->name());
  name.parts.push_back(table.name.name);
  Flow flow{.name = table.name.name,
            .kind = "materialized view",
            .script = script,
            .declaration = declaration,
            .text = statement.sql,
            .dialect = DialectOf(statement),
            .statement = statement};
  FindReads(context, {}, *declaration, flow);
  CheckReadsNoStream(flow);
  if (std::ranges::count(flow.reads, Lower(table.FullName()), &Read::key) > 0)
    Fail(sqlstate::kBadView, "The materialized view {} would read itself", table.FullName());
  return {.name = std::move(name),
          .full_name = table.FullName(),
          .script = script,
          .declaration = declaration,
          .flows = {std::move(flow)}};
}

// A batch loads the table again. If another session has created, replaced or dropped the view since
// the statement looked, the statement must start again, and not undo that.
std::function<void(FlowTarget&)> ExpectSameView(ClientContext& context,
                                                const sql::ResolvedTable& table) {
  const auto text_of = [](const ViewState& state) {
    return state.statement.value_or(ViewStatement()).sql;
  };
  return [=, text = table.exists ? text_of(GetViewState(context, table)) : ""](FlowTarget& target) {
    if (target.name().exists != table.exists || text_of(ViewState::Of(target.checkpoint())) != text)
      Fail(sqlstate::kCommitConflict, "Another writer has changed what {} is", table.FullName());
  };
}

FlowReport RunView(ClientContext& context, const Dataset& dataset, const BatchOptions& options) {
  const FlowSlot slot{.position = 0, .dataset = &dataset, .flow = dataset.flows.data()};
  Sources sources(context, nullptr);
  FlowInputs inputs(sources, 0, slot);
  std::atomic<int64_t> rows = 0;
  const auto run = [&] { return RunBatch(context, slot, inputs, options, rows); };
  Prepare(context, dataset);
  BatchResult batch = run();
  // An earlier refresh may have died before it could deliver its rejected rows.
  if (batch.has_outbox && !batch.has_committed) {
    DeliverOutbox(context, dataset);
    batch = run();
  }
  if (batch.has_outbox) DeliverOutbox(context, dataset);
  duck::Environment& environment = duck::EnvironmentOf(context);
  environment.warning_counter.Clear();
  environment.warnings = batch.run.report.warnings;
  try {
    if (batch.has_committed)
      RunLog(engine::TablesOf(context).registry().warehouse()).Add({&batch.run, 1});
  } catch (const Error& error) {
    environment.Warn(Format("The refresh could not be logged. {}", error.message()));
  }
  return std::move(batch.run.report);
}

FlowReport RunStatement(ClientContext& context, const sql::ResolvedTable& table,
                        const ViewStatement& statement, bool is_being_defined,
                        BatchOptions::Recompute recompute) {
  const auto script =
      std::make_shared<Script>("", statement.folder, std::make_shared<std::string>(statement.sql));
  const spark::DialectScope dialect(context, DialectOf(statement));
  ViewSession session(context);
  session.Use(*script, statement.settings);
  try {
    const sql::Scope::InView scope(
        context, table.FullName(),
        {.catalog = statement.catalog.empty() ? table.catalog->name() : statement.catalog,
         .ns = statement.ns},
        is_being_defined);
    const Dataset dataset = DeclareView(context, table, script, statement);
    if (const auto& location = dataset.declaration->spec.value().location())
      sql::CheckMayReach(context, script->ResolvePath(*location));
    return RunView(context, dataset,
                   {.recompute = recompute, .check_target = ExpectSameView(context, table)});
  } catch (const std::exception& exception) {
    throw script->ErrorInScript(context, exception);
  }
}

sql::Outcome DescribeRefresh(std::string summary, const FlowReport& report) {
  const int64_t inserted = report.counts.at("inserted");
  const int64_t deleted = report.counts.at("deleted");
  summary += Format(": {} inserted, {} deleted", Count(inserted, "row"), deleted);
  sql::Outcome outcome{.summary = std::move(summary),
                       .counts = {{"inserted", inserted}, {"deleted", deleted}}};
  if (!report.version) return outcome;
  outcome.summary += Format(" (version {})", *report.version);
  outcome.counts["version"] = *report.version;
  return outcome;
}

class ViewStatements final : public sql::MaterializedViews {
 public:
  void CheckIsView(ClientContext& context, const sql::ResolvedTable& table) const override {
    GetViewState(context, table);
  }

  bool HasStatement(ClientContext& context, const sql::ResolvedTable& table) const override {
    const std::optional<ViewState> state = LoadViewState(context, table);
    return state && state->statement;
  }

  std::string TextOf(ClientContext& context, const sql::ResolvedTable& table) const override {
    return StatementOf(context, table).sql;
  }

  sql::Outcome Create(ClientContext& context, const sql::ResolvedTable& table,
                      const std::string& text) const override {
    if (table.exists) CheckIsView(context, table);
    const sql::Home& home = sql::Scope::Of(context).home();
    const ViewStatement statement{
        .sql = text,
        .catalog = home.catalog == table.catalog->name() ? "" : home.catalog,
        .ns = home.ns,
        .folder = catalog::AbsolutePath("folder", "."),
        .settings = ResultSettings(context)};
    std::string summary =
        Format("{} materialized view {}", table.exists ? "Replaced" : "Created", table.FullName());
    return DescribeRefresh(std::move(summary),
                           RunStatement(context, table, statement, true, BatchOptions::kAlways));
  }

  sql::Outcome Refresh(ClientContext& context, const sql::ResolvedTable& table,
                       bool is_full) const override {
    const std::string name = table.FullName();
    const FlowReport report =
        RunStatement(context, table, StatementOf(context, table), false,
                     is_full ? BatchOptions::kInFull : BatchOptions::kIfUnsure);
    if (!report.refresh) return {Format("Materialized view {} is up to date", name)};
    return DescribeRefresh(Format("Refreshed materialized view {} {}", name,
                                  report.refresh->method == "full" ? "in full" : "incrementally"),
                           report);
  }
};

}  // namespace

void InstallViewStatements(ClientContext& context) {
  context.registered_state->Insert(typeid(sql::MaterializedViews).name(),
                                   dd::make_shared_ptr<ViewStatements>());
}

}  // namespace tarn::pipeline
