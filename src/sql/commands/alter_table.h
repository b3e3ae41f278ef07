#pragma once

#include "format/table/schema/alter.h"
#include "sql/command.h"

namespace tarn::sql {

// The base of the ALTER TABLE commands, which change a table's definition and none of its files.
class AlterTable : public CommandOn<UnresolvedTable> {
 protected:
  explicit AlterTable(const Syntax& syntax, const char* for_view = "ALTER VIEW")
      : CommandOn({.name = ParseTarget(syntax.Get("TarnTarget")), .for_view = for_view}) {}

  // Returns the change to commit, which is empty if there is nothing to do.
  virtual table::Change Plan(ClientContext& context, const table::TablePtr& table) const = 0;

 private:
  Outcome Execute(ClientContext& context, const ResolvedTable& target) const final;
};

// Commits a change to a table's definition, unless the change is empty.
Outcome CommitAlteration(storage::ObjectStore& store, const table::Table& table,
                         table::Change change);

// Returns the change of schema that `edit` makes. `edit` sees only the table's visible columns.
table::Change PlanColumns(const table::Table& table,
                          const std::function<void(table::SchemaEditor&)>& edit);

// Adds the command T under the name `rule`. The rule matches ALTER TABLE, a table and then `rest`.
template <typename T>
void AddAlterCommand(Grammar& grammar, const std::string& rule, const std::string& rest) {
  AddCommand<T>(grammar, rule + " <- 'ALTER' 'TABLE' TarnTarget " + rest);
}

void AddAlterColumnCommands(Grammar& grammar);
void AddAlterConstraintCommands(Grammar& grammar);
void AddAlterRefCommands(Grammar& grammar);

}  // namespace tarn::sql
