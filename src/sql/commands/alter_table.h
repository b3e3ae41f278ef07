#pragma once

#include "format/table/schema/alter.h"
#include "sql/command.h"

namespace tarn::sql {

// A command that changes a table's definition, and none of its files.
class AlterTable : public CommandOn<UnresolvedTable> {
 protected:
  explicit AlterTable(const Syntax& syntax, const char* for_view = "ALTER VIEW")
      : CommandOn({.name = ParseTarget(syntax.Get("TarnTarget")), .for_view = for_view}) {}

  // May be empty.
  virtual table::Change Plan(ClientContext& context, const table::TablePtr& table) const = 0;

 private:
  Outcome Execute(ClientContext& context, const ResolvedTable& target) const final;
};

// Commits a change to a table's definition, unless it is empty.
Outcome CommitAlteration(storage::ObjectStore& store, const table::Table& table,
                         table::Change change);

// The change that `edit` makes to a table's columns.
table::Change PlanColumns(const table::Table& table,
                          const std::function<void(table::SchemaEditor&)>& edit);

// Adds the command whose `rule` matches ALTER TABLE, a name and then `rest`.
template <typename T>
void AddAlterCommand(Grammar& grammar, const std::string& rule, const std::string& rest) {
  AddCommand<T>(grammar, rule + " <- 'ALTER' 'TABLE' TarnTarget " + rest);
}

void AddAlterColumnCommands(Grammar& grammar);
void AddAlterConstraintCommands(Grammar& grammar);
void AddAlterRefCommands(Grammar& grammar);

}  // namespace tarn::sql
