#include <numeric>

#include "base/text.h"
#include "bridge/environment.h"
#include "bridge/types.h"
#include "catalog/path_tables.h"
#include "lake/insert.h"
#include "lake/vacuum.h"
#include "sql/commands/commands.h"
#include "sql/options.h"
#include "sql/partition_syntax.h"
#include "sql/type_syntax.h"

namespace tarn::sql {
namespace {

class CreateTable final : public CommandOn<UnresolvedIdentifier> {
 public:
  explicit CreateTable(const Syntax& syntax)
      : CommandOn({ParseTarget(syntax.Get("TarnTarget"))}),
        replace_(syntax.Has("OrReplace")),
        if_missing_(syntax.Has("TarnIfNotExists")) {
    RefuseUnsupported(syntax);
    size_t key_clauses = syntax.All("TarnPrimaryKey").size();
    if (const auto key = syntax.Find("TarnPrimaryKey")) key_names_ = key->Words();
    for (const Syntax& column : syntax.All("TarnColumn")) {
      if (!columns_.emplace_back(ParseColumn(column)).is_key) continue;
      key_names_ = {columns_.back().name};
      ++key_clauses;
    }
    if (key_clauses > 1) {
      Fail(sqlstate::kSyntax,
           "A table has one primary key. Write PRIMARY KEY (a, b) for several columns.");
    }
    for (const Syntax& list : syntax.All("TarnProperties"))
      properties_.merge(ParseProperties(list, true));
    if (const auto comment = syntax.Find("TarnComment")) comment_ = comment->Word();
    for (const Syntax& clause : syntax.All("TarnPartitioning")) {
      for (const Syntax& term : clause.All("TarnPartitionTerm"))
        partitioning_.push_back(ParsePartitionTerm(term));
    }
    if (const auto provider = syntax.Find("TarnUsing")) format_ = Lower(provider->Word());
    if (syntax.Has("TarnQuery")) query_ = syntax.Query();
  }

 private:
  void RefuseUnsupported(const Syntax& syntax) const {
    if (replace_ && if_missing_)
      Fail(sqlstate::kSyntax, "OR REPLACE and IF NOT EXISTS exclude each other");

    if (syntax.Has("TarnLocation"))
      Fail(sqlstate::kUnsupported, "A table's LOCATION is not supported");
    for (const Syntax& provider : syntax.All("TarnUsing")) {
      if (catalog::IsTableFormat(provider.Word())) continue;
      Fail(sqlstate::kUnsupported,
           "USING {} is not supported. Tables are USING iceberg or USING delta.", provider.Word());
    }
  }

  table::TablePtr Stage(ClientContext& context, const ResolvedTable& target,
                        std::vector<table::Field> fields) const {
    table::Definition definition{std::move(fields), {},     properties_, comment_,
                                 partitioning_,     format_};
    for (const std::string& key : key_names_) {
      definition.key_positions.push_back(
          table::GetField(definition.fields, key, target.FullName()));
    }
    return target.Stage(context, std::move(definition));
  }

  Outcome Execute(ClientContext& context, const ResolvedTable& target) const override {
    if (target.exists && !replace_) {
      if (!if_missing_) Fail(sqlstate::kTableExists, "Table {} already exists", target.FullName());
      return {Format("Table {} already exists", target.FullName())};
    }
    std::vector<table::Field> fields;
    for (const ColumnSyntax& column : columns_) fields.push_back(BindColumn(context, column));
    const std::string summary =
        Format("{} table {}", target.exists ? "Replaced" : "Created", target.FullName());
    table::PendingFiles pending(*bridge::EnvironmentOf(context).io.store);
    const char* operation = target.exists ? "REPLACE TABLE" : "CREATE TABLE";
    if (!query_) {
      Stage(context, target, fields)->Commit({.operation = operation}, pending);
      return {summary};
    }
    table::TablePtr table;
    const auto choose = [&](const auto& names, const Types& types) {
      if (columns_.empty()) {
        fields.clear();
        for (size_t i = 0; i < names.size(); ++i)
          fields.push_back(bridge::ToField(names[i], types[i]));
      } else if (names.size() != fields.size()) {
        Fail(sqlstate::kBadStatement, "The table has {}, but the query gives {}",
             Count(fields.size(), "column"), names.size());
      }
      std::vector<size_t> positions(names.size());
      std::iota(positions.begin(), positions.end(), 0);
      table = Stage(context, target, fields);
      return lake::Destination{table, std::move(positions)};
    };
    const table::Change change{.operation = operation,
                               .added = lake::WriteQuery(context, query_->Copy(), choose, pending)};
    const int64_t rows = lake::CountRows(change.added);
    return WithVersion({summary + " with " + Count(rows, "row"), {{"inserted", rows}}},
                       table->Commit(change, pending));
  }

  bool replace_;
  bool if_missing_;
  std::vector<ColumnSyntax> columns_;
  std::vector<std::string> key_names_;
  table::Properties properties_;
  std::optional<std::string> comment_;
  std::string format_;
  std::vector<table::Definition::PartitionTerm> partitioning_;
  QueryNodePtr query_;
};

class DropTable final : public CommandOn<UnresolvedTable> {
 public:
  explicit DropTable(const Syntax& syntax)
      : CommandOn({ParseTarget(syntax.Get("TarnTarget")), syntax.Has("TarnIfExists")}),
        purge_(syntax.Has("TarnPurge")) {}

 private:
  Outcome Execute(ClientContext& context, const ResolvedTable& target) const override {
    if (target.path)
      Fail(sqlstate::kReadOnly, "{} is a path, and has no name to drop", target.FullName());
    if (!target.exists) return {"There is no table " + target.FullName()};
    const auto drop = [&] { target.catalog->DropTable(target.name); };
    if (!purge_) {
      drop();
      return {"Dropped table " + target.FullName()};
    }
    const size_t files =
        lake::Purge(*bridge::EnvironmentOf(context).io.store, *target.Load(context), drop);
    return {Format("Dropped table {} and removed {}", target.FullName(), Count(files, "file"))};
  }

  bool purge_;
};

}  // namespace

void AddTableCommands(Grammar& grammar) {
  grammar.Add("TarnPrimaryKey <- 'PRIMARY' 'KEY' TarnColumnNames",
              "TarnUsing <- 'USING' Identifier",
              "TarnPartitioning <- 'PARTITIONED' 'BY' Parens(List(TarnPartitionTerm))",
              "TarnPurge <- 'PURGE'");
  AddCommand<CreateTable>(
      grammar,
      "TarnCreateTable <- 'CREATE' OrReplace? 'TABLE' TarnIfNotExists? TarnTarget "
      "Parens(List(TarnPrimaryKey / TarnColumn))? (TarnUsing / TarnPartitioning / TarnLocation / "
      "TarnComment / ('TBLPROPERTIES' TarnProperties))* ('AS' TarnQuery)?");
  AddCommand<DropTable>(grammar,
                        "TarnDropTable <- 'DROP' 'TABLE' TarnIfExists? TarnTarget TarnPurge?");
}

}  // namespace tarn::sql
