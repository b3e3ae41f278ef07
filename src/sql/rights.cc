#include "sql/rights.h"

#include <filesystem>

#include <duckdb/parser/parsed_data/copy_info.hpp>

#include "base/error.h"
#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/session/tables.h"
#include "sql/implicit_transaction.h"

namespace tarn::sql {
namespace {

// Whether a setting affects only the session's own statements, and so is safe in a sandbox.
bool IsSessionSetting(const Identifier& name) {
  constexpr std::array kNames = {"calendar",
                                 "default_collation",
                                 "default_null_order",
                                 "default_order",
                                 "default_table_format",
                                 "dialect",
                                 "error_on_division_by_zero",
                                 "explain_output",
                                 "ieee_floating_point_ops",
                                 "integer_division",
                                 "preserve_insertion_order",
                                 "timezone",
                                 "variant_max_depth"};
  return std::ranges::count(kNames, Lower(name.GetIdentifierName())) > 0;
}

void CheckSet(ClientContext& context, dd::SetStatement& set) {
  if (set.scope == dd::SetScope::VARIABLE) return;
  if (!duck::EnvironmentOf(context).is_sandboxed) {
    // DuckDB would create spill files there that other users can read, and that outlive the
    // process.
    if (set.name == "temp_directory")
      Fail(sqlstate::kUnsupported, "temp_directory cannot be set. TMPDIR chooses where to spill.");
    return;
  }
  if (set.scope == dd::SetScope::GLOBAL) RefuseInSandbox(context, "SET GLOBAL");
  if (!IsSessionSetting(set.name))
    RefuseInSandbox(context, Format("Setting {}", Excerpt(set.name.GetIdentifierName())));
  if (set.scope == dd::SetScope::AUTOMATIC) set.scope = dd::SetScope::SESSION;
}

// The path is checked through Tarn's store, because DuckDB's own check also allows temp_directory.
void CheckCopy(ClientContext& context, dd::CopyInfo& copy) {
  CheckMayWrite(context);
  if (!duck::EnvironmentOf(context).is_sandboxed) return;
  if (copy.file_path_expression)
    copy.file_path = duck::Evaluate(context, std::move(copy.file_path_expression)).ToString();
  if (copy.file_path.starts_with('~')) RefuseInSandbox(context, "A home folder");
  duck::StoreOf(context).Stat(copy.file_path);
}

}  // namespace

void CheckMayWrite(ClientContext& context) {
  if (duck::EnvironmentOf(context).is_read_only)
    Fail(sqlstate::kReadOnly, "This statement writes, and the session is read-only");
}

void CheckMayChangeCatalog(ClientContext& context) {
  CheckMayWrite(context);
  ImplicitTransaction::Of(context).has_changed_catalog = true;
  if (engine::TablesOf(context).transaction() == nullptr) return;
  Fail(sqlstate::kInTransaction,
       "This statement cannot be part of a transaction, which may only read, and create or change "
       "the rows of one table. Run it before BEGIN, or after COMMIT.");
}

void RefuseInSandbox(ClientContext& context, std::string_view what) {
  if (duck::EnvironmentOf(context).is_sandboxed)
    Fail(sqlstate::kPermission, "{} is not open to a server's clients", what);
}

void CheckMayReach(ClientContext& context, const std::string& location) {
  const duck::Environment& environment = duck::EnvironmentOf(context);
  if (environment.is_sandboxed)
    environment.io.store->Stat(catalog::AbsolutePath("location", location));
  if (std::ranges::count(std::filesystem::path(location), storage::kCacheFolder) > 0) {
    Fail(sqlstate::kBadParameter,
         "The location '{}' is in a local cache, whose files may be removed at any time", location);
  }
}

void CheckRights(ClientContext& context, dd::SQLStatement& statement) {
  switch (statement.type) {
    case dd::StatementType::EXPLAIN_STATEMENT:
      return CheckRights(context, *statement.Cast<dd::ExplainStatement>().stmt);
    case dd::StatementType::PREPARE_STATEMENT:
      return CheckRights(context, *statement.Cast<dd::PrepareStatement>().statement);
    case dd::StatementType::COPY_STATEMENT:
      return CheckCopy(context, *statement.Cast<dd::CopyStatement>().info);
    case dd::StatementType::SET_STATEMENT:
      return CheckSet(context, statement.Cast<dd::SetStatement>());
    case dd::StatementType::CREATE_STATEMENT:
      // All sessions would share the secret.
      if (statement.Cast<dd::CreateStatement>().info->type == dd::CatalogType::SECRET_ENTRY)
        RefuseInSandbox(context, "CREATE SECRET");
      return;
    case dd::StatementType::DROP_STATEMENT: {
      const dd::CatalogType type = statement.Cast<dd::DropStatement>().info->type;
      if (type == dd::CatalogType::SECRET_ENTRY || type == dd::CatalogType::SCHEMA_ENTRY)
        RefuseInSandbox(context, "This DROP");
      return;
    }
    default:
      return;
  }
}

}  // namespace tarn::sql
