#include "sql/dispatch.h"

#include <duckdb/parser/parsed_data/copy_info.hpp>
#include <duckdb/parser/parsed_data/drop_info.hpp>
#include <duckdb/parser/statement/multi_statement.hpp>

#include "base/limits.h"
#include "base/text.h"
#include "engine/commit/turns.h"
#include "engine/duck/environment.h"
#include "engine/duck/errors.h"
#include "engine/duck/query/query.h"
#include "engine/functions/functions.h"
#include "engine/session/catalog_adapter.h"
#include "engine/session/tables.h"
#include "sql/command.h"
#include "sql/parser/relation_syntax.h"

namespace tarn::sql {
namespace {

using dd::CatalogType;
using dd::StatementType;

// Tarn's grammar, name resolution and planning depend on these settings, so users cannot set them.
bool IsOurSetting(const Identifier& name) {
  return name == "search_path" || name == "schema" || name == "active_grammar_extensions" ||
         name == "current_dialect" || name == "errors_as_json";
}

bool DuckDbMayRun(const dd::SQLStatement& statement) {
  switch (statement.type) {
    case StatementType::SELECT_STATEMENT:
    case StatementType::EXECUTE_STATEMENT:
      return true;
    case StatementType::EXPLAIN_STATEMENT:
      return DuckDbMayRun(*statement.Cast<dd::ExplainStatement>().stmt);
    case StatementType::PREPARE_STATEMENT:
      return DuckDbMayRun(*statement.Cast<dd::PrepareStatement>().statement);
    case StatementType::COPY_STATEMENT:
      return !statement.Cast<dd::CopyStatement>().info->is_from;
    case StatementType::SET_STATEMENT: {
      const auto& set = statement.Cast<dd::SetStatement>();
      return set.scope == dd::SetScope::VARIABLE || !IsOurSetting(set.name);
    }
    case StatementType::CREATE_STATEMENT: {
      const dd::CreateInfo& info = *statement.Cast<dd::CreateStatement>().info;
      return info.temporary && info.type != CatalogType::TABLE_ENTRY;
    }
    case StatementType::DROP_STATEMENT:
      return statement.Cast<dd::DropStatement>().info->type != CatalogType::TABLE_ENTRY;
    default:
      return false;
  }
}

Outcome RunCommand(ClientContext& context, const Command& command) {
  if (command.effect() == Effect::kRows) CheckMayWrite(context);
  if (command.effect() == Effect::kCatalog) CheckMayChangeCatalog(context);
  // A conflict aborts the whole transaction, so one statement of it cannot be retried.
  if (engine::TablesOf(context).transaction() != nullptr) return command.Run(context);
  const auto check_interrupt = [&] {
    if (context.IsInterrupted()) throw dd::InterruptException();
    return false;
  };
  Outcome outcome;
  bool is_retry = false;
  engine::RetryOnConflict(context, limits::kCommitAttempts, check_interrupt, [&] {
    if (std::exchange(is_retry, true)) {
      check_interrupt();
      BeginStatement(context);
    }
    outcome = command.Run(context);
  });
  return outcome;
}

// DuckDB cannot explain a Tarn command, so the command is replaced by the query that it would run.
void Explain(ClientContext& context, dd::ExplainStatement& explain) {
  const auto* ours = dynamic_cast<const CommandStatement*>(explain.stmt.get());
  if (ours == nullptr) return;
  if (explain.explain_type == dd::ExplainType::EXPLAIN_ANALYZE) {
    Fail(sqlstate::kUnsupported, "EXPLAIN ANALYZE takes a query. Plain EXPLAIN takes a write too.");
  }
  QueryNodePtr query = ours->command->Explain(context);
  if (!query) Fail(sqlstate::kUnsupported, "This command has no plan for EXPLAIN to show");
  explain.stmt = duck::Statement(std::move(query));
}

// Rewrites COPY t TO as COPY (SELECT ... FROM t) TO, so that Tarn resolves the name and not DuckDB.
void RewriteCopyAsQuery(dd::CopyInfo& copy) {
  if (copy.is_from || copy.select_statement) return;
  duck::ParsedExprs list;
  for (const Identifier& column : copy.select_list)
    list.push_back(duck::Column(column.GetIdentifierName()));
  if (list.empty()) list.push_back(duck::Star());
  copy.select_statement =
      duck::Select(std::move(list), RelationRef(NameOf(copy.GetQualifiedName())));
}

}  // namespace

void BeginStatement(ClientContext& context) {
  duck::Environment& environment = duck::EnvironmentOf(context);
  if (environment.is_cancelled) throw dd::InterruptException();
  engine::TablesOf(context).BeginStatement();
  environment.warnings.clear();
  environment.warning_counter.Clear();
  environment.column_hints.clear();
  engine::AttachCatalogs(context);
}

Outcome Dispatch(ClientContext& context, dd::unique_ptr<dd::SQLStatement> statement) {
  BeginStatement(context);
  if (const auto* ours = dynamic_cast<const CommandStatement*>(statement.get())) {
    return RunCommand(context, *ours->command);
  }
  // PIVOT is parsed into statements that find its columns, followed by the user's statement.
  if (statement->type == StatementType::MULTI_STATEMENT) {
    auto& parts = statement->Cast<dd::MultiStatement>().statements;
    for (size_t i = 0; i + 1 < parts.size(); ++i) {
      const Outcome step = Dispatch(context, parts[i]->Copy());
      if (step.rows) duck::Run(context, step.rows->Copy());
    }
    return Dispatch(context, std::move(parts.back()));
  }
  if (statement->type == StatementType::EXPLAIN_STATEMENT)
    Explain(context, statement->Cast<dd::ExplainStatement>());
  if (statement->type == StatementType::COPY_STATEMENT) {
    dd::CopyInfo& copy = *statement->Cast<dd::CopyStatement>().info;
    RewriteCopyAsQuery(copy);
    if (!copy.is_from) functions::ExportVariants(context, copy);
  }
  if (!DuckDbMayRun(*statement)) {
    Fail(sqlstate::kUnsupported, "This statement is not supported: {}",
         Excerpt(Trim(statement->query)));
  }
  CheckRights(context, *statement);
  // DuckDB would take an error's location for an offset in the statement's text, but locations are
  // offsets in the whole script.
  if (!duck::EnvironmentOf(context).script->starts_with(statement->query)) statement->query.clear();
  return {.rows = std::move(statement)};
}

const Command* CommandOf(const dd::SQLStatement& statement) {
  if (statement.type == StatementType::MULTI_STATEMENT)
    return CommandOf(*statement.Cast<dd::MultiStatement>().statements.back());
  const auto* ours = dynamic_cast<const CommandStatement*>(&statement);
  return ours != nullptr ? ours->command.get() : nullptr;
}

Effect EffectOf(const dd::SQLStatement& statement) {
  if (const auto* ours = dynamic_cast<const CommandStatement*>(&statement))
    return ours->command->effect();
  if (statement.type == StatementType::MULTI_STATEMENT)
    return EffectOf(*statement.Cast<dd::MultiStatement>().statements.back());
  return statement.type == StatementType::SELECT_STATEMENT ? Effect::kNone : Effect::kSession;
}

dd::unique_ptr<dd::SQLStatement> RowsOf(ClientContext& context,
                                        dd::unique_ptr<dd::SQLStatement> statement) {
  const bool would_act = (statement->type == StatementType::EXTENSION_STATEMENT ||
                          statement->type == StatementType::MULTI_STATEMENT) &&
                         EffectOf(*statement) != Effect::kNone;
  return would_act ? nullptr : Dispatch(context, std::move(statement)).rows;
}

dd::unique_ptr<dd::SQLStatement> QueryOf(ClientContext& context,
                                         dd::unique_ptr<dd::SQLStatement> statement) {
  const auto* ours = dynamic_cast<const CommandStatement*>(statement.get());
  if (ours == nullptr) return RowsOf(context, std::move(statement));
  BeginStatement(context);
  QueryNodePtr query = ours->command->Explain(context);
  return query ? duck::Statement(std::move(query)) : nullptr;
}

}  // namespace tarn::sql
