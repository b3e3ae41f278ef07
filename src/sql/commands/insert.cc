#include <numeric>

#include "base/text.h"
#include "bridge/environment.h"
#include "bridge/query.h"
#include "bridge/types.h"
#include "cdc/mirror.h"
#include "lake/columns.h"
#include "lake/insert.h"
#include "lake/overwrite.h"
#include "sql/commands/commands.h"
#include "sql/options.h"

namespace tarn::sql {
namespace {

constexpr const char* kMirrorOptions[] = {"change_type_column", "sequence_number_column",
                                          "equality_columns"};

class Insert final : public CommandOn<UnresolvedTable> {
 public:
  explicit Insert(const Syntax& syntax)
      : CommandOn({.name = ParseTarget(syntax.Get("TarnTarget")), .or_branch = true}),
        by_name_(syntax.Has("TarnByName")),
        overwrite_(syntax.Has("TarnOverwrite")) {
    if (const auto clause = syntax.Find("TarnPartitionClause")) {
      for (const Syntax& part : clause->All("TarnPartitionValue")) {
        partition_.push_back(
            {{part.Word()}, part.Has("TarnExpression") ? part.Expression() : nullptr});
      }
    }
    if (syntax.All("TarnOptions").size() > 1) Fail(sqlstate::kSyntax, "WITH (...) is given twice");
    if (const auto names = syntax.Find("TarnColumnNames")) columns_ = names->Words();
    if (const auto options = syntax.Find("TarnOptions")) options_ = ParseOptions(*options);
    query_ = syntax.Query();
    if (const auto with = syntax.Find("WithClause")) {
      query_ =
          bridge::Select(bridge::ListOf(bridge::Star()), bridge::Subquery(std::move(query_), "q"));
      query_->cte_map = with->As<dd::CommonTableExpressionMap>();
    }
  }

 private:
  Outcome Execute(ClientContext& context, const ResolvedTable& target) const override {
    const table::TablePtr table = target.Load(context);
    const std::vector<table::Field> fields = lake::SplitColumns(*table, table->schema()).visible;
    const auto place = [&](const std::vector<std::string>& names) {
      return Place(*table, fields, names, {});
    };

    std::vector<std::string> known = {overwrite_ ? "overwrite-mode" : "mode"};
    if (!overwrite_)
      known.insert(known.end(), std::begin(kMirrorOptions), std::end(kMirrorOptions));
    const Options options(options_ ? bridge::Evaluate(context, options_->Copy()) : Value(), known,
                          overwrite_ ? "INSERT OVERWRITE" : "INSERT");
    const cdc::Mirror mirror{options.Text("change_type_column"),
                             options.Text("sequence_number_column"),
                             options.Names("equality_columns"), place};
    const std::string mode = Lower(options.Text("mode").value_or("append"));
    if (mode == "merge-on-read") {
      if (!partition_.empty()) Fail(sqlstate::kSyntax, "A mirror takes no PARTITION clause");
      return DescribeApply(table->name(), cdc::RunMirror(context, mirror, table, query_->Copy()));
    }
    if (mode != "append") {
      Fail(sqlstate::kBadParameter, "The 'mode' is 'append' or 'merge-on-read', not '{}'", mode);
    }
    if (mirror.change_type_column || mirror.sequence_column || mirror.equality_columns) {
      Fail(sqlstate::kBadParameter, "These options need 'mode' = 'merge-on-read'");
    }

    const std::string replace = Lower(options.Text("overwrite-mode").value_or("static"));
    if (replace != "static" && replace != "dynamic") {
      Fail(sqlstate::kBadParameter, "The 'overwrite-mode' is 'static' or 'dynamic', not '{}'",
           replace);
    }
    return Write(context, table, fields, replace == "dynamic");
  }

  Outcome Write(ClientContext& context, const table::TablePtr& table,
                const std::vector<table::Field>& fields, bool dynamic) const {
    const lake::FixedValues fixed = Fixed(context, *table, fields);
    QueryNodePtr query = TypedQuery(*table, fields, fixed);
    const auto choose = [&](const auto& names, const Types&) {
      return lake::Destination{table, Place(*table, fields, names, fixed), fixed};
    };
    table::PendingFiles pending(*bridge::EnvironmentOf(context).io.store);
    std::vector<table::DataFile> added =
        lake::WriteQuery(context, std::move(query), choose, pending);
    lake::Edited edited;
    if (overwrite_) {
      edited = dynamic ? lake::ClearPartitionsOf(context, *table, added)
                       : lake::ClearRows(context, table, fixed, pending);
    }
    const int64_t rows = lake::CountRows(added);
    std::ranges::move(added, std::back_inserter(edited.change.added));
    Outcome outcome{Format("Inserted {} into {}", Count(rows, "row"), table->name()),
                    {{"inserted", rows}}};
    if (overwrite_) {
      outcome.summary += Format(" in place of {}", edited.deleted);
      outcome.counts["deleted"] = edited.deleted;
    }
    return WithVersion(
        std::move(outcome),
        CommitRows(context, table, overwrite_ ? "INSERT OVERWRITE" : "INSERT", edited, pending));
  }

  // What PARTITION (a = 1, b) gives values.
  lake::FixedValues Fixed(ClientContext& context, const table::Table& table,
                          const std::vector<table::Field>& fields) const {
    lake::FixedValues fixed;
    for (const auto& [name, value] : partition_) {
      const size_t position = table::GetField(fields, name[0], table.name());
      const table::Field& field = fields[position];
      const auto is_its_identity = [&](const table::PartitionField& partition) {
        return partition.source_id == field.id && partition.transform == table::Transform();
      };
      if (std::ranges::none_of(table.spec()->fields, is_its_identity)) {
        Fail(sqlstate::kBadStatement,
             "PARTITION names '{}', but {} is not partitioned by that column itself", field.name,
             table.name());
      }
      if (!value) continue;
      ParsedExpr typed =
          dd::make_uniq<dd::CastExpression>(bridge::ToDuck(field.type), value->Copy());
      if (!fixed.emplace(position, bridge::Evaluate(context, std::move(typed))).second) {
        Fail(sqlstate::kDuplicateColumn, "Column '{}' is given twice", field.name);
      }
    }
    return fixed;
  }

  // The table's column for each of the query's.
  std::vector<size_t> Place(const table::Table& table, const std::vector<table::Field>& fields,
                            const std::vector<std::string>& names,
                            const lake::FixedValues& fixed) const {
    std::vector<size_t> positions;
    for (const std::string& name : by_name_ ? names : columns_) {
      const size_t position = table::GetField(fields, name, table.name());
      if (std::ranges::count(positions, position) > 0 || fixed.contains(position)) {
        Fail(sqlstate::kDuplicateColumn, "Column '{}' is given twice", name);
      }
      positions.push_back(position);
    }
    if (positions.empty()) {
      positions.resize(fields.size());
      std::iota(positions.begin(), positions.end(), 0);
      std::erase_if(positions, [&](size_t position) { return fixed.contains(position); });
    }
    if (positions.size() != names.size()) {
      Fail(sqlstate::kBadStatement, "INSERT into {} needs {}, but gets {}", table.name(),
           Count(positions.size(), "column"), names.size());
    }
    return positions;
  }

  // In VALUES, each cell takes its column's type rather than one shared with the other rows.
  QueryNodePtr TypedQuery(const table::Table& table, const std::vector<table::Field>& fields,
                          const lake::FixedValues& fixed) const {
    dd::InsertQueryNode insert;
    insert.select_statement = bridge::Statement(query_->Copy());
    if (auto values = insert.GetValuesList(); values && !by_name_) {
      for (auto& row : values->values) {
        const auto positions = Place(table, fields, std::vector<std::string>(row.size()), fixed);
        for (size_t i = 0; i < row.size(); ++i) {
          const table::Field& field = fields[positions[i]];
          if (row[i]->GetExpressionType() == dd::ExpressionType::VALUE_DEFAULT) {
            row[i] = bridge::Constant(bridge::DefaultValue(field, &table::Field::write_default));
          } else if (!field.type.is_nested()) {
            row[i] =
                dd::make_uniq<dd::CastExpression>(bridge::ToDuck(field.type), std::move(row[i]));
          }
        }
      }
    }
    return std::move(insert.select_statement->node);
  }

  bool by_name_;
  bool overwrite_;
  std::vector<lake::Assignment> partition_;  // a value may be null
  std::vector<std::string> columns_;
  ParsedExpr options_;
  QueryNodePtr query_;
};

}  // namespace

void AddInsertCommand(Grammar& grammar) {
  grammar.Add("TarnByName <- 'BY' 'NAME'", "TarnOverwrite <- 'OVERWRITE'",
              "TarnPartitionValue <- Identifier ('=' TarnExpression)?",
              "TarnPartitionClause <- 'PARTITION' Parens(List(TarnPartitionValue))");
  AddCommand<Insert>(
      grammar,
      "TarnInsert <- WithClause? 'INSERT' ('INTO' / TarnOverwrite) 'TABLE'? TarnTarget "
      "TarnOptions? TarnPartitionClause? (TarnByName / TarnColumnNames)? TarnOptions? TarnQuery");
}

}  // namespace tarn::sql
