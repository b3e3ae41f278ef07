#pragma once

#include "cdc/auto_cdc.h"
#include "engine/dml/edit.h"
#include "format/table/files/statistics.h"
#include "format/table/properties.h"
#include "sql/command.h"

namespace tarn::sql {

void AddSessionCommands(Grammar& grammar);
void AddTransactionCommands(Grammar& grammar);
void AddCatalogCommands(Grammar& grammar);
void AddNamespaceCommands(Grammar& grammar);
void AddCreateTableCommand(Grammar& grammar);
void AddTableCommands(Grammar& grammar);
void AddViewCommands(Grammar& grammar);
void AddCommentCommands(Grammar& grammar);
void AddSchemaCommands(Grammar& grammar);
void AddShowCommands(Grammar& grammar);
void AddShowCreateCommand(Grammar& grammar);
void AddDescribeCommands(Grammar& grammar);
void AddStatisticsCommands(Grammar& grammar);
void AddAlterTableCommands(Grammar& grammar);
void AddMaintenanceCommands(Grammar& grammar);
void AddEditCommands(Grammar& grammar);
void AddInsertCommand(Grammar& grammar);
void AddAutoCdcCommand(Grammar& grammar);
void AddDeclarations(Grammar& grammar);

// Commits what a statement did to a table's rows, unless that is nothing.
std::optional<table::Version> CommitRows(ClientContext& context, const table::TablePtr& table,
                                         const std::string& operation, engine::Edited& edited,
                                         table::PendingFiles& pending);

// A TarnDuration of at least `least` of its units, in milliseconds.
int64_t ParseDuration(const Syntax& duration, int64_t least);

// Ends `outcome`'s summary with the version that a write made, and adds it to the counts.
Outcome WithVersion(Outcome outcome, const std::optional<table::Version>& version);

Outcome DescribeApply(const std::string& table, const cdc::Report& report);

using Row = dd::vector<Value>;
// With no `types`, every column is text.
Outcome Listing(const std::vector<std::string>& names, const std::vector<Row>& rows,
                Types types = {});

// A whole name, as SQL.
std::string SpellName(const catalog::Catalog& catalog, const catalog::TableName& name);

// The properties that are not reserved.
table::Properties Unreserved(table::Properties properties, bool of_table);
// What SHOW TBLPROPERTIES gives for a table or a view.
table::Properties ShownProperties(ClientContext& context, const ResolvedRelation& relation);

// What ANALYZE found of a column, or nulls.
constexpr std::array kColumnFigures = {"num_nulls", "distinct_count", "avg_col_len", "max_col_len"};
Row ColumnFigures(const std::optional<table::Statistics>& statistics, const table::Field& column);

// What a CREATE does about a name that is taken.
class OnTaken {
 public:
  explicit OnTaken(const Syntax& command);

  // The command's outcome if it is to leave things as they are.
  std::optional<Outcome> Check(const ResolvedIdentifier& name, catalog::Kind kind) const;

 private:
  bool replace_;
  bool if_missing_;
};

// Gives the entry's new full name.
std::string Rename(ClientContext& context, catalog::Catalog& catalog, const catalog::Entry& entry,
                   const Name& name);

// The owner of what this process creates.
std::string CurrentUser();

// The name in an optional `rule`, or no parts.
Name OptionalName(const Syntax& syntax, std::string_view rule);

}  // namespace tarn::sql
