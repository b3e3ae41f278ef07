#include "base/error.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "engine/scan/columns.h"
#include "engine/write/row_rules.h"
#include "sql/commands/alter_table.h"
#include "sql/parser/table_syntax.h"

namespace tarn::sql {
namespace {

class AlterConstraint final : public AlterTable {
 public:
  explicit AlterConstraint(const Syntax& syntax)
      : AlterTable(syntax),
        name_(
            Lower(syntax.Get(syntax.Has("TarnCheck") ? "TarnCheck" : "TarnConstraintName").Word())),
        if_exists_(syntax.Has("TarnIfExists")) {
    catalog::CheckName("constraint", name_);
    if (const auto check = syntax.Find("TarnCheck")) condition_.emplace(*check);
  }

 private:
  table::Change Plan(ClientContext& context, const table::TablePtr& table) const override {
    const bool exists = table->settings().checks.contains(name_);
    if (!condition_) {
      if (exists) return {.metadata = {.checks = {{name_, std::nullopt}}}};
      if (if_exists_) return {};
      Fail(sqlstate::kNoObject, "Table {} has no constraint '{}'", table->name(), name_);
    }
    if (exists)
      Fail(sqlstate::kObjectExists, "Table {} already has the constraint '{}'", table->name(),
           name_);
    const std::string sql = condition_->ToSparkSql(context, engine::VisibleColumns(*table));
    engine::CheckStoredRows(context, table, name_, sql);
    return {.metadata = {.checks = {{name_, sql}}}};
  }

  std::string name_;
  bool if_exists_;
  std::optional<CheckSyntax> condition_;  // Unset for DROP CONSTRAINT.
};

}  // namespace

void AddAlterConstraintCommands(Grammar& grammar) {
  grammar.Add("TarnConstraintName <- Identifier");
  AddAlterCommand<AlterConstraint>(
      grammar, "TarnAlterConstraint",
      "(('ADD' TarnCheck) / ('DROP' 'CONSTRAINT' TarnIfExists? TarnConstraintName))");
}

}  // namespace tarn::sql
