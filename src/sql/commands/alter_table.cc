// ALTER TABLE for properties and partitioning.

#include "sql/commands/alter_table.h"

#include "base/error.h"
#include "base/text.h"
#include "bridge/environment.h"
#include "sql/commands/commands.h"
#include "sql/options.h"
#include "sql/partition_syntax.h"

namespace tarn::sql {
namespace {

class SetProperties final : public AlterTable {
 public:
  explicit SetProperties(const Syntax& syntax)
      : AlterTable(syntax), properties_(ParseProperties(syntax.Get("TarnProperties"), true)) {}

 private:
  table::Change Plan(ClientContext&, const table::TablePtr&) const override {
    return {.properties = {properties_.begin(), properties_.end()}};
  }

  table::Properties properties_;
};

class UnsetProperties final : public AlterTable {
 public:
  explicit UnsetProperties(const Syntax& syntax)
      : AlterTable(syntax), if_exists_(syntax.Has("TarnIfExists")) {
    for (const Syntax& key : syntax.All("TarnKey")) keys_.push_back(ParsePropertyKey(key, true));
  }

 private:
  table::Change Plan(ClientContext&, const table::TablePtr& table) const override {
    std::vector<std::string> known;
    for (const auto& [key, value] : table->properties()) known.push_back(key);
    table::Change change;
    for (const std::string& key : keys_) {
      if (table->properties().contains(key)) {
        change.properties[key] = std::nullopt;
      } else if (!if_exists_) {
        Fail(sqlstate::kNoObject, "Table {} has no property '{}'.{}", table->name(), key,
             Suggest(known, key));
      }
    }
    return change;
  }

  bool if_exists_;
  std::vector<std::string> keys_;
};

// ADD, DROP and REPLACE PARTITION FIELD. Files that exist keep the partitioning that they have.
class AlterPartitioning final : public AlterTable {
 public:
  explicit AlterPartitioning(const Syntax& syntax) : AlterTable(syntax) {
    if (const auto old = syntax.Find("TarnOldPartitionField")) {
      old_ = ParsePartitionTerm(old->Get("TarnPartitionTerm"));
    }
    if (const auto term = syntax.Find("TarnPartitionTerm")) new_ = ParsePartitionTerm(*term);
    if (const auto name = syntax.Find("TarnPartitionName")) name_ = name->Word();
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
    if (new_) {
      fields.push_back(table::BindPartitionTerm(table->schema(), *new_));
      fields.back().name = name_;
    }
    return {.partitioning = std::move(fields)};
  }

  std::optional<table::Definition::PartitionTerm> old_;
  std::optional<table::Definition::PartitionTerm> new_;
  std::string name_;
};

}  // namespace

Outcome AlterTable::Execute(ClientContext& context, const ResolvedTable& target) const {
  const table::TablePtr table = target.Load(context);
  table::Change change = Plan(context, table);
  change.operation = "ALTER TABLE";
  if (!change.alters_table()) return {Format("Table {} is already so", table->name())};
  table::PendingFiles none(*bridge::EnvironmentOf(context).io.store);
  table->Commit(change, none);
  return {"Altered table " + table->name()};
}

void AddAlterTableCommands(Grammar& grammar) {
  grammar.Add("TarnOldPartitionField <- TarnPartitionTerm", "TarnPartitionName <- 'AS' Identifier");
  AddAlterCommand<SetProperties>(grammar, "TarnSetProperties",
                                 "'SET' 'TBLPROPERTIES' TarnProperties");
  AddAlterCommand<UnsetProperties>(grammar, "TarnUnsetProperties",
                                   "'UNSET' 'TBLPROPERTIES' TarnIfExists? Parens(List(TarnKey))");
  AddAlterCommand<AlterPartitioning>(
      grammar, "TarnAlterPartitioning",
      "(('ADD' 'PARTITION' 'FIELD' TarnPartitionTerm TarnPartitionName?) / "
      "('DROP' 'PARTITION' 'FIELD' TarnOldPartitionField) / ('REPLACE' 'PARTITION' 'FIELD' "
      "TarnOldPartitionField 'WITH' TarnPartitionTerm TarnPartitionName?))");
  AddAlterColumnCommands(grammar);
  AddAlterConstraintCommands(grammar);
  AddAlterRefCommands(grammar);
}

}  // namespace tarn::sql
