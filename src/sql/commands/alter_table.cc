// ALTER TABLE for properties and partitioning.

#include "sql/commands/alter_table.h"

#include "base/error.h"
#include "base/text.h"
#include "engine/duck/environment.h"
#include "sql/commands/registry.h"
#include "sql/parser/options.h"
#include "sql/parser/partition_syntax.h"

namespace tarn::sql {
namespace {

class AlterProperties final : public AlterTable {
 public:
  explicit AlterProperties(const Syntax& syntax) : AlterTable(syntax), edit_(syntax, true) {}

 private:
  table::Change Plan(ClientContext&, const table::TablePtr& table) const override {
    return {.metadata = {.properties = edit_.Of(table->properties(), "Table " + table->name())}};
  }

  PropertyEdit edit_;
};

// ADD, DROP and REPLACE PARTITION FIELD. Existing files keep their partitioning.
class AlterPartitioning final : public AlterTable {
 public:
  explicit AlterPartitioning(const Syntax& syntax) : AlterTable(syntax) {
    if (const auto old = syntax.Find("TarnOldPartitionField")) {
      old_ = ParsePartitionTerm(old->Get("TarnPartitionTerm"));
    }
    if (const auto term = syntax.Find("TarnPartitionTerm")) new_ = ParsePartitionTerm(*term);
    if (const auto name = syntax.Find("TarnPartitionName")) new_.value().name = name->Word();
  }

 private:
  size_t FindOld(const table::Table& table) const {
    const std::vector<table::PartitionField>& fields = table.spec()->fields;
    std::vector<std::string> names;
    for (const table::PartitionField& field : fields) names.push_back(field.name);
    if (old_->transform.kind == table::Transform::kIdentity) {
      if (const auto position = FindName(names, Join(old_->column, "."))) return *position;
    }
    const table::PartitionField wanted = table::BindPartitionTerm(table.schema(), *old_);
    for (size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].source_id == wanted.source_id && fields[i].transform == wanted.transform)
        return i;
    }
    Fail(sqlstate::kNoObject, "Table {} has no such partition field. {}", table.name(),
         names.empty() ? "It is not partitioned." : Format("It has: {}.", Join(names, ", ")));
  }

  table::Change Plan(ClientContext&, const table::TablePtr& table) const override {
    std::vector<table::PartitionField> fields = table->spec()->fields;
    if (old_) fields.erase(fields.begin() + FindOld(*table));
    if (new_) fields.push_back(table::BindPartitionTerm(table->schema(), *new_));
    return {.metadata = {.partitioning = std::move(fields)}};
  }

  std::optional<table::NewTable::PartitionTerm> old_;
  std::optional<table::NewTable::PartitionTerm> new_;
};

}  // namespace

Outcome AlterTable::Execute(ClientContext& context, const ResolvedTable& target) const {
  const table::TablePtr table = target.Load(context);
  return CommitAlteration(duck::StoreOf(context), *table, Plan(context, table));
}

Outcome CommitAlteration(storage::ObjectStore& store, const table::Table& table,
                         table::Change change) {
  if (change.operation.empty()) change.operation = "ALTER TABLE";
  if (change.metadata.empty()) return {Format("Table {} is already so", table.name())};
  table::PendingFiles none(store);
  table.committer().Commit(change, none);
  return {"Altered table " + table.name()};
}

void AddAlterTableCommands(Grammar& grammar) {
  grammar.Add("TarnOldPartitionField <- TarnPartitionTerm");
  AddAlterCommand<AlterProperties>(
      grammar, "TarnAlterProperties",
      "(('SET' 'TBLPROPERTIES' TarnProperties) / ('UNSET' 'TBLPROPERTIES' TarnUnset))");
  AddAlterCommand<AlterPartitioning>(
      grammar, "TarnAlterPartitioning",
      R"((('ADD' 'PARTITION' 'FIELD' TarnPartitionTerm TarnPartitionName?) /
          ('DROP' 'PARTITION' 'FIELD' TarnOldPartitionField) / ('REPLACE' 'PARTITION' 'FIELD'
          TarnOldPartitionField 'WITH' TarnPartitionTerm TarnPartitionName?)))");
  AddAlterColumnCommands(grammar);
  AddAlterConstraintCommands(grammar);
  AddAlterRefCommands(grammar);
}

}  // namespace tarn::sql
