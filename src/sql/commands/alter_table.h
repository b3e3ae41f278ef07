#pragma once

#include "sql/command.h"

namespace tarn::sql {

// A command that changes a table's definition, and none of its files.
class AlterTable : public CommandOn<UnresolvedTable> {
 protected:
  explicit AlterTable(const Syntax& syntax) : CommandOn({ParseTarget(syntax.Get("TarnTarget"))}) {}

  // May be empty.
  virtual table::Change Plan(ClientContext& context, const table::TablePtr& table) const = 0;

 private:
  Outcome Execute(ClientContext& context, const ResolvedTable& target) const final;
};

// Adds the command whose `rule` matches ALTER TABLE, a name and then `rest`.
template <typename T>
void AddAlterCommand(Grammar& grammar, const std::string& rule, const std::string& rest) {
  AddCommand<T>(grammar, rule + " <- 'ALTER' 'TABLE' TarnTarget " + rest);
}

void AddAlterColumnCommands(Grammar& grammar);
void AddAlterConstraintCommands(Grammar& grammar);
void AddAlterRefCommands(Grammar& grammar);

}  // namespace tarn::sql
