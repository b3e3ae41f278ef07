#include "pipeline/plan/loader.h"

#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "io/storage/path.h"
#include "pipeline/plan/reads.h"
#include "sql/command.h"
#include "sql/dispatch.h"

namespace tarn::pipeline {
namespace {

using sql::Declaration;

std::shared_ptr<const Script> ReadScript(storage::ObjectStore& store, const std::string& path) {
  std::string text = store.ReadWhole(path);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  const std::string folder(storage::Parent(catalog::AbsolutePath("pipeline", path)));
  return std::make_shared<Script>(path, folder.empty() ? "/" : folder,
                                  std::make_shared<std::string>(std::move(text)));
}

[[noreturn]] void FailAt(const sql::Name& name, std::string_view state,
                         const std::string& message) {
  duck::FailAt(name.location, Error(state, message));
}

// Gathers the statements of all the scripts, and then builds the datasets and flows from them.
class Loader {
 public:
  explicit Loader(ClientContext& context) : context_(context) {}

  void Parse(const std::shared_ptr<const Script>& script) {
    In(*script, [&] {
      dd::ParseIterator statements(context_, *script->text);
      while (statements.Peek()) Take(script, statements.GetStatement());
    });
  }

  Graph Finish() {
    sql::BeginStatement(context_);
    // Tables and views are declared first, since a flow may come before the table that it writes.
    for (const bool of_flows : {false, true}) {
      for (const ScriptStatement& statement : statements_) {
        if ((statement.declaration->kind == Declaration::kFlow) == of_flows)
          In(*statement.script, [&] { Declare(statement); });
      }
    }
    if (datasets_.empty())
      Fail(sqlstate::kBadStatement,
           "The pipeline declares no streaming table, flow or materialized view");
    for (Dataset& dataset : datasets_) {
      if (Find(dataset.Quarantine().full_name) != nullptr)
        Fail(sqlstate::kBadName, "The name {} is kept for the quarantine of {}",
             dataset.Quarantine().full_name, dataset.full_name);
      for (Flow& flow : dataset.flows) In(*flow.script, [&] { Link(flow); });
    }
    return Order(std::move(datasets_));
  }

 private:
  // Runs `body` so that its errors point into `script`.
  void In(const Script& script, const std::function<void()>& body) {
    duck::EnvironmentOf(context_).script = script.text;
    try {
      body();
    } catch (const std::exception& exception) {
      throw script.ErrorInScript(context_, exception);
    }
  }

  void Take(const std::shared_ptr<const Script>& script, dd::unique_ptr<dd::SQLStatement> parsed) {
    const auto* ours = dynamic_cast<const sql::CommandStatement*>(parsed.get());
    ScriptStatement statement{.script = script,
                              .declaration = ours != nullptr ? ours->command->Declare() : nullptr,
                              .text = std::string(Trim(parsed->query))};
    if (statement.declaration && statement.declaration->kind != Declaration::kUse)
      return statements_.push_back(std::move(statement));
    if (!statement.declaration && parsed->type != dd::StatementType::SET_STATEMENT) {
      Fail(sqlstate::kUnsupported,
           "'{}' has a statement that a pipeline cannot hold: {}\nIt takes CREATE STREAMING TABLE, "
           "FLOW, MATERIALIZED VIEW and TEMPORARY VIEW, and SET and USE.",
           script->path, Excerpt(statement.text));
    }
    settings_ += statement.text;
    sql::Outcome outcome = sql::Dispatch(context_, std::move(parsed));
    if (outcome.rows) duck::Run(context_, std::move(outcome.rows));
    if (!statement.declaration) return;
    const sql::Home& home = sql::Scope::Of(context_).home();
    const std::string used = home.catalog + "." + home.ns;
    if (used_.value_or(used) != used)
      FailAt(statement.declaration->name, sqlstate::kBadStatement,
             Format("USE holds for the whole pipeline, which already uses {}", *used_));
    used_ = used;
  }

  Dataset* Find(const std::string& full_name) {
    const auto found = std::ranges::find_if(datasets_, [&](const Dataset& dataset) {
      return EqualsFolded(dataset.full_name, full_name);
    });
    return found != datasets_.end() ? &*found : nullptr;
  }

  Dataset& DatasetNamed(const ScriptStatement& statement, const sql::Name& name) {
    const sql::ResolvedTable table =
        Resolve(context_, sql::UnresolvedTable{.name = name, .or_new = true});
    if (table.path || table.is_files)
      FailAt(name, sqlstate::kWrongKind,
             Format("A pipeline writes tables of a catalog, which {} is not", table.FullName()));
    if (Dataset* known = Find(table.FullName())) return *known;
    return datasets_.emplace_back(name, table.FullName(), statement.script);
  }

  void Declare(const ScriptStatement& statement) {
    const Declaration& declared = *statement.declaration;
    const sql::Name& name = declared.name;
    if (declared.kind == Declaration::kTemporaryView) {
      if (name.parts.size() > 1)
        FailAt(name, sqlstate::kBadName, "A temporary view is in no namespace");
      if (!views_.emplace(Lower(name.parts[0]), statement).second)
        FailAt(name, sqlstate::kTableExists,
               Format("The view {} is declared twice", name.parts[0]));
      return;
    }
    if (declared.kind == Declaration::kFlow) {
      const sql::Name& target =
          declared.cdc ? declared.cdc->target : declared.insert.value().target;
      Dataset& dataset = DatasetNamed(statement, target);
      if (dataset.is_view())
        FailAt(target, sqlstate::kWrongKind,
               Format("{} is a materialized view, which only its own query writes",
                      dataset.full_name));
      return AddFlow(statement, name.parts[0], dataset);
    }
    Dataset& dataset = DatasetNamed(statement, name);
    if (dataset.declaration)
      FailAt(name, sqlstate::kTableExists, Format("{} is declared twice", dataset.full_name));
    dataset.declaration = statement.declaration;
    if (declared.query) AddFlow(statement, name.parts.back(), dataset);
  }

  void AddFlow(const ScriptStatement& statement, const std::string& name, Dataset& dataset) {
    for (const Flow& other : dataset.flows) {
      if (EqualsFolded(other.name, name))
        FailAt(statement.declaration->name, sqlstate::kObjectExists,
               Format("{} already has a flow called {}", dataset.full_name, name));
    }
    dataset.flows.push_back({.name = name,
                             .script = statement.script,
                             .declaration = statement.declaration,
                             .text = settings_ + statement.text});
  }

  void Link(Flow& flow) {
    FindReads(context_, views_, flow);
    const Declaration& declared = *flow.declaration;
    if (flow.is_view() && !flow.streams.empty()) {
      FailAt(
          declared.name, sqlstate::kBadStatement,
          Format(
              "The materialized view {} is computed from all of its input, so it takes no STREAM",
              flow.name));
    }
    if (!flow.is_view() && flow.streams.empty()) {
      FailAt(
          declared.name, sqlstate::kBadStatement,
          Format(
              "The flow {} reads no STREAM(...), so it could not tell what is new. Put its source "
              "in one, or declare a MATERIALIZED VIEW.",
              flow.name));
    }
  }

  ClientContext& context_;
  std::vector<ScriptStatement> statements_;
  std::string settings_;             // The text of the SET and USE statements.
  std::optional<std::string> used_;  // The namespace that USE has chosen.
  TemporaryViews views_;
  std::vector<Dataset> datasets_;
};

}  // namespace

Graph Load(ClientContext& context, const std::vector<std::string>& files) {
  Loader loader(context);
  for (const std::string& path : files) loader.Parse(ReadScript(duck::StoreOf(context), path));
  return loader.Finish();
}

}  // namespace tarn::pipeline
