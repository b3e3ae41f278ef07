#include "sql/dispatch.h"

#include <duckdb/parser/parsed_data/copy_info.hpp>
#include <duckdb/parser/parsed_data/drop_info.hpp>
#include <duckdb/parser/statement/multi_statement.hpp>

#include "base/limits.h"
#include "base/text.h"
#include "base/time.h"
#include "bridge/environment.h"
#include "bridge/query.h"
#include "lake/tables.h"
#include "sql/command.h"

namespace tarn::sql {
namespace {

using dd::CatalogType;
using dd::StatementType;

// Changing these would pull the session's grammar, names or planning from under it.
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

void BeginStatement(ClientContext& context) {
  lake::TablesOf(context).BeginStatement();
  bridge::Environment& environment = bridge::EnvironmentOf(context);
  environment.warnings.clear();
  environment.column_hints.clear();
}

Outcome RunCommand(ClientContext& context, const Command& command) {
  for (int attempt = 1;; ++attempt) {
    try {
      return command.Run(context);
    } catch (const Error& error) {
      if (error.sqlstate() != sqlstate::kCommitConflict || attempt == limits::kCommitAttempts)
        throw;
    }
    BackOff(attempt);
    BeginStatement(context);
  }
}

}  // namespace

Outcome Dispatch(ClientContext& context, dd::unique_ptr<dd::SQLStatement> statement) {
  BeginStatement(context);
  if (const auto* ours = dynamic_cast<const CommandStatement*>(statement.get())) {
    return RunCommand(context, *ours->command);
  }
  // PIVOT is parsed into statements that find its columns, and then the one that was written.
  if (statement->type == StatementType::MULTI_STATEMENT) {
    auto& parts = statement->Cast<dd::MultiStatement>().statements;
    for (size_t i = 0; i + 1 < parts.size(); ++i) {
      const Outcome step = Dispatch(context, parts[i]->Copy());
      if (step.rows) bridge::Run(context, step.rows->Copy());
    }
    return Dispatch(context, std::move(parts.back()));
  }
  if (!DuckDbMayRun(*statement)) {
    Fail(sqlstate::kUnsupported, "This statement is not supported: {}",
         Excerpt(Trim(statement->query)));
  }
  return {.rows = std::move(statement)};
}

}  // namespace tarn::sql
