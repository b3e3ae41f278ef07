#include "engine/dml/insert.h"
#include "base/text.h"
#include "engine/dml/overwrite.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/functions/functions.h"
#include "engine/scan/columns.h"
#include "engine/spark/dialect.h"
#include "sql/commands/registry.h"
#include "sql/commands/row_commits.h"
#include "sql/parser/write_syntax.h"

namespace tarn::sql {
namespace {

// A parameter for a list of scalars is the only nested value that is cast. Other nested values are
// matched to their column by field name.
bool IsListParameter(const dd::ParsedExpression& cell, const table::Type& type) {
  return cell.GetExpressionClass() == dd::ExpressionClass::PARAMETER &&
         type.id == table::TypeId::kList && !type.children[0].type.is_nested();
}

ParsedExpr CastTo(ClientContext& context, const table::Field& field, ParsedExpr cell) {
  if (field.type.is_nested() && !IsListParameter(*cell, field.type)) return cell;
  return spark::Assign(context, std::move(cell), duck::ToDuck(field.type));
}

ParsedExpr ConvertWithoutLoss(const table::Field& field, ParsedExpr cell) {
  return duck::Call(functions::kConvertFunction,
                    duck::ListOf(std::move(cell), duck::Constant(Value(duck::ToDuck(field.type))),
                                 duck::Constant(Value(field.name))));
}

using Converter = std::function<ParsedExpr(const table::Field&, ParsedExpr)>;

// Gives a cell of VALUES its column's type, rather than a type shared with the other rows' cells.
void TypeCell(ParsedExpr& cell, const table::Field& field, const Converter& convert) {
  cell = cell->GetExpressionType() == dd::ExpressionType::VALUE_DEFAULT
             ? duck::Constant(duck::DefaultValue(field, &table::Field::write_default))
             : convert(field, std::move(cell));
}

// The query that a mirror reads, and whether EventsOf has renamed the query's columns.
struct Events {
  QueryNodePtr query;
  bool is_named = false;
};

// A mirror's options pick columns by name, but the columns of VALUES have no names. They therefore
// take the names in the INSERT's column list, or else the table's. Any other query is renamed too
// if the column list has a control column (a change type or a sequence) that the table does not
// store.
Events EventsOf(const InsertSyntax& syntax, const std::vector<table::Field>& fields,
                const std::vector<std::string>& controls, const Converter& convert) {
  dd::InsertQueryNode insert;
  insert.select_statement = duck::Statement(syntax.query->Copy());
  const auto values = syntax.by_name ? nullptr : insert.GetValuesList().get();
  std::vector<std::string> names = syntax.columns;
  if (syntax.columns.empty()) {
    for (const table::Field& field : fields) names.push_back(field.name);
  }
  const auto is_unstored = [&](const std::string& name) {
    return FindName(controls, name) && !table::FindField(fields, name);
  };
  const bool takes_names = values != nullptr ? values->values[0].size() == names.size()
                                             : std::ranges::any_of(names, is_unstored);
  if (!takes_names) return {.query = std::move(insert.select_statement->node)};

  for (size_t i = 0; i < names.size(); ++i) {
    const std::optional<size_t> position = table::FindField(fields, names[i]);
    if (values == nullptr || !position) continue;
    for (auto& row : values->values) {
      if (row.size() == names.size()) TypeCell(row[i], fields[*position], convert);
    }
  }
  TableRefPtr rows = duck::Subquery(std::move(insert.select_statement->node), "events");
  for (const std::string& name : names) rows->column_name_alias.emplace_back(name);
  return {.query = duck::Select(duck::ListOf(duck::Star()), std::move(rows)), .is_named = true};
}

// The target of a mirror that runs as a statement, outside a pipeline. Its schema does not evolve.
class FixedMirrorTarget final : public cdc::MirrorTarget {
 public:
  FixedMirrorTarget(const InsertSyntax& syntax, table::TablePtr table,
                    const std::vector<table::Field>& fields, bool is_named)
      : syntax_(syntax), table_(std::move(table)), fields_(fields), is_named_(is_named) {}

  const table::TablePtr& table() const override { return table_; }

  table::Schema Evolve(const std::vector<std::string>&, const Types&) override {
    return table_->schema();
  }

  std::vector<size_t> Place(const std::vector<std::string>& names) const override {
    // The control columns that the table does not store are not among `names`.
    InsertSyntax stored(syntax_, nullptr);
    std::erase_if(stored.columns, [&](const std::string& name) {
      return is_named_ && !FindName(names, name) && !table::FindField(fields_, name);
    });
    return stored.Place(*table_, fields_, names, {});
  }

 private:
  const InsertSyntax& syntax_;
  table::TablePtr table_;
  const std::vector<table::Field>& fields_;
  bool is_named_;
};

class Insert final : public WithEffect<Effect::kRows, CommandOn<UnresolvedTable>> {
 public:
  explicit Insert(const Syntax& syntax) : Insert(InsertSyntax(syntax)) {}
  explicit Insert(InsertSyntax syntax)
      : WithEffect(UnresolvedTable{.name = syntax.target, .or_branch = true}),
        syntax_(std::move(syntax)) {}

 private:
  std::shared_ptr<const Command> Repeated(size_t count) const override {
    std::optional<InsertSyntax> repeated = syntax_.Repeated(count);
    return repeated ? std::make_shared<Insert>(std::move(*repeated)) : nullptr;
  }

  Outcome Execute(ClientContext& context, const ResolvedTable& target) const override {
    const table::TablePtr table = target.Load(context);
    const std::vector<table::Field> fields = engine::VisibleColumns(*table);
    const EvaluatedOptions options = syntax_.Evaluate(context);
    if (std::optional<cdc::Mirror> mirror = syntax_.MirrorOf(options))
      return Mirror(context, table, fields, std::move(*mirror));
    return Write(context, table, fields,
                 FindWord(options.texts(), "overwrite-mode", {"static", "dynamic"}) == "dynamic");
  }

  QueryNodePtr Explain(ClientContext& context) const override {
    const table::TablePtr table = Resolve(context, target()).Load(context);
    const std::vector<table::Field> fields = engine::VisibleColumns(*table);
    // The options may be parameters that have no values yet. Casts give the parameters their types.
    return syntax_.options
               ? EventsOf(syntax_, fields, {}, std::bind_front(CastTo, std::ref(context))).query
               : TypedQuery(context, *table, fields, PartitionValues(context, *table, fields));
  }

  Outcome Mirror(ClientContext& context, const table::TablePtr& table,
                 const std::vector<table::Field>& fields, cdc::Mirror mirror) const {
    std::vector<std::string> controls;
    if (mirror.change_type_column) controls.push_back(*mirror.change_type_column);
    if (mirror.sequence_column) controls.push_back(*mirror.sequence_column);
    Events events = EventsOf(syntax_, fields, controls, ConvertWithoutLoss);
    SelectFeedColumns(*events.query, mirror);
    FixedMirrorTarget target(syntax_, table, fields, events.is_named);
    table::PendingFiles pending(duck::StoreOf(context));
    cdc::UncommittedWrite write =
        cdc::RunMirror(context, mirror, target, std::move(events.query), pending);
    return DescribeApply(table->name(), write.counts, cdc::Commit(context, write, pending));
  }

  Outcome Write(ClientContext& context, const table::TablePtr& table,
                const std::vector<table::Field>& fields, bool dynamic) const {
    const engine::FixedValues fixed = PartitionValues(context, *table, fields);
    QueryNodePtr query = TypedQuery(context, *table, fields, fixed);
    const auto choose = [&](const auto& names, const Types&) {
      return engine::Destination{table, syntax_.Place(*table, fields, names, fixed), fixed};
    };
    table::PendingFiles pending(duck::StoreOf(context));
    std::vector<table::DataFile> added =
        engine::WriteQuery(context, std::move(query), choose, pending);
    engine::EditResult edited;
    if (syntax_.overwrite) {
      edited = dynamic ? engine::ClearPartitionsOf(context, *table, added)
                       : engine::ClearRows(context, table, fixed, pending);
    }
    const int64_t rows = engine::CountRows(added);
    std::ranges::move(added, std::back_inserter(edited.change.files.added));
    Outcome outcome{Format("Inserted {} into {}", Count(rows, "row"), table->name()),
                    {{"inserted", rows}}};
    if (syntax_.overwrite) {
      outcome.summary += Format(" in place of {}", edited.deleted);
      outcome.counts["deleted"] = edited.deleted;
    }
    return WithVersion(std::move(outcome),
                       CommitRows(context, table, syntax_.overwrite ? "INSERT OVERWRITE" : "INSERT",
                                  edited, pending));
  }

  // Evaluates the values in a clause such as PARTITION (a = 1, b), by column position.
  engine::FixedValues PartitionValues(ClientContext& context, const table::Table& table,
                                      const std::vector<table::Field>& fields) const {
    engine::FixedValues fixed;
    for (const auto& [name, value] : syntax_.partition) {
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
      ParsedExpr typed = spark::Assign(context, value->Copy(), duck::ToDuck(field.type));
      if (!fixed.emplace(position, duck::Evaluate(context, std::move(typed))).second) {
        Fail(sqlstate::kDuplicateColumn, "Column '{}' is given twice", field.name);
      }
    }
    return fixed;
  }

  QueryNodePtr TypedQuery(ClientContext& context, const table::Table& table,
                          const std::vector<table::Field>& fields,
                          const engine::FixedValues& fixed) const {
    dd::InsertQueryNode insert;
    insert.select_statement = duck::Statement(syntax_.query->Copy());
    if (auto values = insert.GetValuesList(); values && !syntax_.by_name) {
      for (auto& row : values->values) {
        const auto positions =
            syntax_.Place(table, fields, std::vector<std::string>(row.size()), fixed);
        for (size_t i = 0; i < row.size(); ++i)
          TypeCell(row[i], fields[positions[i]], std::bind_front(CastTo, std::ref(context)));
      }
    }
    return std::move(insert.select_statement->node);
  }

  InsertSyntax syntax_;
};

}  // namespace

void AddInsertCommand(Grammar& grammar) {
  grammar.Add("TarnByName <- 'BY' 'NAME'");
  grammar.Add("TarnOverwrite <- 'OVERWRITE'");
  grammar.Add("TarnPartitionValue <- Identifier ('=' TarnExpression)?");
  grammar.Add("TarnPartitionClause <- 'PARTITION' Parens(List(TarnPartitionValue))");
  AddCommand<Insert>(
      grammar,
      R"(TarnInsert <- WithClause? 'INSERT' ('INTO' / TarnOverwrite) 'TABLE'? TarnTarget
          TarnOptions? TarnPartitionClause? (TarnByName / (('BY' 'POSITION')? TarnColumnNames?))
          TarnOptions? TarnQuery)");
}

}  // namespace tarn::sql
