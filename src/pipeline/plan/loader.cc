#include "pipeline/plan/loader.h"

#include "base/text.h"
#include "catalog/options.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/session/tables.h"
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

// An INSERT whose options are wrong counts as an append here, and fails when it runs.
std::string KindOf(ClientContext& context, const Flow& flow) try {
  const Declaration& declared = *flow.declaration;
  if (flow.is_view()) return "materialized view";
  if (declared.cdc)
    return Format("AUTO CDC{}, type {}", flow.takes_snapshots() ? " from snapshots" : "",
                  declared.cdc->clauses.tracked ? 2 : 1);
  return declared.insert && declared.insert->MirrorOf(declared.insert->Evaluate(context))
             ? "mirror"
             : "append";
} catch (const std::exception&) {
  return "append";
}

// Gathers the statements of all the scripts, and then builds the datasets and flows from them.
class Loader {
 public:
  explicit Loader(ClientContext& context) : context_(context) {}

  void Parse(const std::shared_ptr<const Script>& script, const ParameterValues& parameters) {
    // Unlike other settings, the dialect holds only for the rest of its file.
    const spark::DialectScope restore(context_, spark::DialectOf(context_));
    In(*script, [&] {
      ScriptParser parser(context_, *script->text, parameters);
      while (dd::unique_ptr<dd::SQLStatement> parsed = parser.Next())
        Take(script, std::move(parsed), parser.last_values());
      plan_.parameters.insert(parser.names().begin(), parser.names().end());
    });
  }

  // A replica also declares its namespace.
  void AddReplica(const ScriptStatement& statement) {
    namespaces_.push_back(statement);
    statements_.push_back(statement);
  }

  Plan Finish() {
    sql::BeginStatement(context_);
    DeclareNamespaces();
    // Tables and views are declared first, since a flow may come before the table that it writes.
    for (const bool of_flows : {false, true}) {
      for (const ScriptStatement& statement : statements_) {
        if ((statement.declaration->kind == Declaration::kFlow) == of_flows)
          In(*statement.script, [&] { Declare(statement); });
      }
    }
    if (datasets_.empty())
      Fail(sqlstate::kBadStatement,
           "The pipeline declares no streaming table, flow, materialized view or replica");
    for (Dataset& dataset : datasets_) {
      if (dataset.replica() != nullptr) continue;
      if (Find(dataset.Quarantine().full_name) != nullptr)
        Fail(sqlstate::kBadName, "The name {} is kept for the quarantine of {}",
             dataset.Quarantine().full_name, dataset.full_name);
      for (Flow& flow : dataset.flows) In(*flow.script, [&] { Link(flow); });
    }
    plan_.graph = Order(std::move(datasets_));
    plan_.variables = context_.config.user_variables;
    plan_.home = sql::Scope::Of(context_).home();
    return std::move(plan_);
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

  void Take(const std::shared_ptr<const Script>& script, dd::unique_ptr<dd::SQLStatement> parsed,
            const std::string& parameter_values) {
    const auto* ours = dynamic_cast<const sql::CommandStatement*>(parsed.get());
    const std::string written(Trim(parsed->query));
    ScriptStatement statement{.script = script,
                              .declaration = ours != nullptr ? ours->command->Declare() : nullptr,
                              .text = written + parameter_values,
                              .dialect = spark::DialectOf(context_)};
    if (!statement.declaration && parsed->type != dd::StatementType::SET_STATEMENT) {
      Fail(sqlstate::kUnsupported,
           "'{}' has a statement that a pipeline cannot hold: {}\nIt takes CREATE STREAMING TABLE, "
           "FLOW, MATERIALIZED VIEW, REPLICA, TEMPORARY VIEW and NAMESPACE, and SET and USE.",
           script->path, Excerpt(HidePasswords(written)));
    }
    if (!statement.declaration) {
      settings_ += statement.text;
      Set(std::move(parsed));
    } else if (statement.declaration->kind == Declaration::kUse) {
      settings_ += statement.text;
      Use(statement);
    } else if (statement.declaration->kind == Declaration::kReplica) {
      AddReplica(statement);
    } else {
      const bool is_namespace = statement.declaration->kind == Declaration::kNamespace;
      (is_namespace ? namespaces_ : statements_).push_back(std::move(statement));
    }
  }

  void Set(dd::unique_ptr<dd::SQLStatement> statement) {
    const bool is_replayed = statement->Cast<dd::SetStatement>().scope != dd::SetScope::VARIABLE &&
                             !sql::SetsDialect(*statement);
    const sql::Outcome outcome = sql::Dispatch(context_, std::move(statement));
    duck::Run(context_, outcome.rows->Copy());
    if (is_replayed) plan_.settings.push_back(outcome.rows->Copy());
  }

  // The namespace need not exist yet, since any of the scripts may declare it.
  void Use(const ScriptStatement& statement) {
    sql::BeginStatement(context_);
    const sql::Name& name = statement.declaration->name;
    const sql::ResolvedNamespace target = Resolve(context_, sql::UnresolvedNamespace{name});
    const std::string ns = target.ns.empty()
                               ? catalog::kDefaultNamespace
                               : target.catalog->FindNamespace(target.ns).value_or(target.ns);
    const sql::Home& home = sql::Scope::Of(context_).home();
    if (use_ && (home.catalog != target.catalog->name() || !EqualsFolded(home.ns, ns))) {
      FailAt(name, sqlstate::kBadStatement,
             Format("USE holds for the whole pipeline, which already uses {}.{}", home.catalog,
                    home.ns));
    }
    if (!use_) sql::Use(context_, target.catalog->name(), ns);
    use_ = use_.value_or(statement);
  }

  void DeclareNamespaces() {
    engine::Tables& tables = engine::TablesOf(context_);
    const auto resolve = [&](const ScriptStatement& statement) {
      return Resolve(context_, sql::UnresolvedNamespace{statement.declaration->name});
    };
    for (const ScriptStatement& statement : namespaces_) {
      In(*statement.script, [&] {
        const sql::ResolvedNamespace target = resolve(statement);
        duck::At(target.location, [&] { catalog::CheckName("namespace", target.ns); });
        tables.AssumeNamespace(*target.catalog, target.ns);
        plan_.namespaces.push_back({.catalog = target.catalog->name(),
                                    .ns = target.ns,
                                    .script = statement.script,
                                    .declaration = statement.declaration});
      });
    }
    if (!use_) return;
    In(*use_->script, [&] {
      const sql::ResolvedNamespace target = resolve(*use_);
      if (target.ns.empty()) return;
      const std::optional<std::string> ns = tables.FindNamespace(*target.catalog, target.ns);
      sql::Use(context_, target.catalog->name(), ns ? *ns : target.Get());
    });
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

  void DeclareReplica(const ScriptStatement& statement) {
    const sql::Name& name = statement.declaration->name;
    const sql::ResolvedNamespace target = Resolve(context_, sql::UnresolvedNamespace{name});
    if (Find(target.FullName()) != nullptr)
      FailAt(name, sqlstate::kObjectExists, Format("{} is declared twice", target.FullName()));
    replica::Definition definition = statement.declaration->replica.value().Bind(context_);
    definition.catalog = target.catalog->name();
    definition.ns = target.ns;
    definition.owner = sql::CurrentUser();
    if (!definition.declares_format) definition.format = sql::DefaultTableFormat(context_);
    statement.script->ResolvePathsIn(definition.options);
    datasets_.emplace_back(name, target.FullName(), statement.script, statement.declaration)
        .flows.push_back({.name = name.parts.back(),
                          .kind = "replica",
                          .script = statement.script,
                          .declaration = statement.declaration,
                          .replica = std::make_shared<replica::Definition>(std::move(definition))});
  }

  void Declare(const ScriptStatement& statement) {
    const Declaration& declared = *statement.declaration;
    const sql::Name& name = declared.name;
    if (declared.kind == Declaration::kReplica) return DeclareReplica(statement);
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
                             .text = settings_ + statement.text,
                             .dialect = statement.dialect});
  }

  void Link(Flow& flow) {
    const auto statement = std::ranges::find_if(statements_, [&](const ScriptStatement& one) {
      return one.declaration == flow.declaration;
    });
    FindReads(context_, views_, *statement->declaration, flow);
    flow.kind = KindOf(context_, flow);
    const Declaration& declared = *flow.declaration;
    if (flow.is_view()) CheckReadsNoStream(flow);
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
  std::vector<ScriptStatement> namespaces_;
  std::string settings_;                // The text of the SET and USE statements.
  std::optional<ScriptStatement> use_;  // The first USE.
  Plan plan_;
  TemporaryViews views_;
  std::vector<Dataset> datasets_;
};

}  // namespace

std::shared_ptr<const Plan> Load(ClientContext& context, const std::vector<std::string>& files,
                                 const ParameterValues& parameters) {
  Loader loader(context);
  for (const std::string& path : files)
    loader.Parse(ReadScript(duck::StoreOf(context), path), parameters);
  return std::make_shared<Plan>(loader.Finish());
}

std::shared_ptr<const Plan> Load(ClientContext& context, const ReplicaOptions& replica) {
  replica::Definition given{.address = connector::Address::Parse(replica.uri),
                            .options = replica.options,
                            .format = replica.format};
  std::ranges::transform(replica.tables, std::back_inserter(given.tables),
                         replica::TablePattern::Parse);
  std::ranges::transform(replica.except, std::back_inserter(given.except),
                         replica::TablePattern::Parse);
  // The topics of a connector are named for it, as in shop.public.orders.
  const std::string& database = given.address.database;
  const std::string usual_name =
      given.reads_topics() ? database.substr(0, database.find_first_of(".*")) : database;
  const std::string name = replica.name.empty() ? usual_name : replica.name;
  if (name.empty())
    Fail(sqlstate::kBadParameter, "The URI names no database, so the replica needs a name");
  const auto declaration = std::make_shared<Declaration>(
      Declaration{.kind = Declaration::kReplica, .name = {Split(name, '.')}});
  declaration->replica.emplace(std::move(given));
  Loader loader(context);
  loader.AddReplica({.script = std::make_shared<Script>("", catalog::AbsolutePath("folder", "."),
                                                        std::make_shared<std::string>()),
                     .declaration = declaration});
  return std::make_shared<Plan>(loader.Finish());
}

}  // namespace tarn::pipeline
