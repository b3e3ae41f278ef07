#include <numeric>

#include "base/text.h"
#include "bridge/query.h"
#include "bridge/types.h"
#include "cdc/mirror.h"
#include "lake/columns.h"
#include "lake/write.h"
#include "sql/commands/commands.h"
#include "sql/options.h"

namespace tarn::sql {
namespace {

constexpr const char* kMirrorOptions[] = {"change_type_column", "sequence_number_column",
                                          "equality_columns"};

class Insert final : public CommandOn<UnresolvedTable> {
 public:
  explicit Insert(const Syntax& syntax)
      : CommandOn({ParseTarget(syntax.Get("TarnTarget"))}), by_name_(syntax.Has("TarnByName")) {
    if (syntax.Has("TarnOverwrite"))
      Fail(sqlstate::kUnsupported, "INSERT OVERWRITE is not supported");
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
      return Place(*table, fields, names);
    };

    std::vector<std::string> known = {"mode"};
    known.insert(known.end(), std::begin(kMirrorOptions), std::end(kMirrorOptions));
    const Options options(Evaluate(context), known, "INSERT");
    const cdc::Mirror mirror{options.Text("change_type_column"),
                             options.Text("sequence_number_column"),
                             options.Names("equality_columns"), place};
    const std::string mode = Lower(options.Text("mode").value_or("append"));
    if (mode == "merge-on-read") {
      return DescribeApply(table->name(), cdc::RunMirror(context, mirror, table, query_->Copy()));
    }
    if (mode != "append") {
      Fail(sqlstate::kBadParameter, "The 'mode' is 'append' or 'merge-on-read', not '{}'", mode);
    }
    if (mirror.change_type_column || mirror.sequence_column || mirror.equality_columns) {
      Fail(sqlstate::kBadParameter, "These options need 'mode' = 'merge-on-read'");
    }

    const lake::Appended appended = lake::Append(
        context, TypedQuery(*table, fields),
        [&](const auto& names, const Types&) { return lake::Destination{table, place(names)}; });
    return WithVersion({Format("Inserted {} into {}", Count(appended.rows, "row"), table->name()),
                        {{"inserted", appended.rows}}},
                       appended.version);
  }

  Value Evaluate(ClientContext& context) const {
    if (!options_) return Value();
    return bridge::Run(context,
                       bridge::Statement(bridge::Select(bridge::ListOf(options_->Copy()), nullptr)))
        ->Fetch()
        ->GetValue(0, 0);
  }

  // The table's column for each of the query's.
  std::vector<size_t> Place(const table::Table& table, const std::vector<table::Field>& fields,
                            const std::vector<std::string>& names) const {
    std::vector<size_t> positions;
    for (const std::string& name : by_name_ ? names : columns_) {
      const size_t position = table::GetField(fields, name, table.name());
      if (std::ranges::count(positions, position) > 0) {
        Fail(sqlstate::kDuplicateColumn, "Column '{}' is given twice", name);
      }
      positions.push_back(position);
    }
    if (positions.empty()) {
      positions.resize(fields.size());
      std::iota(positions.begin(), positions.end(), 0);
    }
    if (positions.size() != names.size()) {
      Fail(sqlstate::kBadStatement, "INSERT into {} needs {}, but gets {}", table.name(),
           Count(positions.size(), "column"), names.size());
    }
    return positions;
  }

  // In VALUES, each cell takes its column's type rather than one shared with the other rows.
  QueryNodePtr TypedQuery(const table::Table& table,
                          const std::vector<table::Field>& fields) const {
    dd::InsertQueryNode insert;
    insert.select_statement = bridge::Statement(query_->Copy());
    if (auto values = insert.GetValuesList(); values && !by_name_) {
      for (auto& row : values->values) {
        const auto positions = Place(table, fields, std::vector<std::string>(row.size()));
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
  std::vector<std::string> columns_;
  ParsedExpr options_;
  QueryNodePtr query_;
};

}  // namespace

void AddInsertCommand(Grammar& grammar) {
  grammar.Add({"TarnByName <- 'BY' 'NAME'", "TarnOverwrite <- 'OVERWRITE'"});
  AddCommand<Insert>(
      grammar,
      "TarnInsert <- WithClause? 'INSERT' ('INTO' / TarnOverwrite) 'TABLE'? TarnTarget "
      "TarnOptions? (TarnByName / TarnColumnNames)? TarnOptions? TarnQuery");
}

}  // namespace tarn::sql
