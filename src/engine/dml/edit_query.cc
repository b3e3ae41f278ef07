#include "engine/dml/edit_query.h"

#include "base/error.h"
#include "base/text.h"
#include "engine/dml/insert.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/spark/dialect.h"

namespace tarn::engine {
namespace {

using duck::ListOf;
using duck::ParsedExprs;
using table::Field;

constexpr const char* kInSourceColumn = "__tarn_in_source";

ParsedExpr Qualified(const std::string& alias, const Identifier& name) {
  return dd::make_uniq<dd::ColumnRefExpression>(name, Identifier(alias));
}

ParsedExpr IsNull(ParsedExpr value) {
  return dd::make_uniq<dd::OperatorExpression>(dd::ExpressionType::OPERATOR_IS_NULL,
                                               std::move(value));
}

ParsedExpr If(ParsedExpr condition, ParsedExpr then, ParsedExpr otherwise) {
  if (!condition) return then;
  auto choice = dd::make_uniq<dd::CaseExpression>();
  choice->CaseChecksMutable().push_back({std::move(condition), std::move(then)});
  choice->ElseMutable() = std::move(otherwise);
  return choice;
}

ParsedExpr Typed(ParsedExpr value, const Field& field) {
  return dd::make_uniq<dd::CastExpression>(duck::ToDuck(field.type), std::move(value));
}

ParsedExpr DefaultOf(const Field& field) {
  return duck::Constant(duck::DefaultValue(field, &Field::write_default));
}

// A value for the field at `path`.
struct Placed {
  std::vector<size_t> path;
  ParsedExpr value;
};

// Builds an EditQuery.
class Builder {
 public:
  Builder(ClientContext& context, const Edit& edit, const ScanSpecPtr& target,
          const std::vector<Field>& columns)
      : context_(context),
        edit_(edit),
        target_(target),
        columns_(columns),
        generated_(target->source.value().table->settings().generated) {
    for (const Field& column : columns) target_names_.emplace_back(column.name);
    dd::QueryResult::DeduplicateColumns(target_names_);
    if (!edit.source) return;
    source_alias_ = edit.source->alias.GetIdentifierName();
    if (EqualsFolded(source_alias_, edit.alias)) {
      Fail(sqlstate::kAmbiguousName,
           "The source and the target are both called {}. Give one an alias.", edit.alias);
    }
    const auto needs_names = [](const MergeAction& action) {
      return action.all_from_source || action.when == MergeAction::kNotInTarget;
    };
    if (std::ranges::any_of(edit.actions, needs_names)) {
      source_names_ = dd::IdentifiersToStrings(Bind(duck::Star(), edit.source->Copy()).names);
    }
  }

  QueryNodePtr Build() const {
    const MergeAction& first = edit_.actions.front();
    const bool is_single = edit_.actions.size() == 1;
    ParsedExprs list = is_single ? Outputs(&first) : ListOf(duck::Named(Choice(), "__tarn_edit"));
    std::string locators = Format("{}, {}", kTagColumn, kPositionColumn);
    if (!OnlyDeletes(edit_)) locators = Format("{}, {}", kRowIdColumn, locators);
    std::ranges::move(duck::Exprs(context_, locators), std::back_inserter(list));
    ParsedExpr where = edit_.source || !edit_.on ? nullptr : edit_.on->Copy();
    if (is_single)
      where = duck::And(std::move(where), duck::And(Applies(first.when), Condition(first)));
    QueryNodePtr query = duck::Select(std::move(list), From(), std::move(where));
    if (!is_single) {
      query = duck::Select(duck::Exprs(context_, "unnest(__tarn_edit), " + locators),
                           duck::Subquery(std::move(query), "edits"));
    }
    query->cte_map = edit_.with.Copy();
    return query;
  }

 private:
  bool Has(MergeAction::When when) const {
    return std::ranges::count(edit_.actions, when, &MergeAction::when) > 0;
  }

  dd::StatementSignature Bind(ParsedExpr value, TableRefPtr from) const {
    QueryNodePtr query = duck::Select(ListOf(std::move(value)), std::move(from));
    query->cte_map = edit_.with.Copy();
    return context_.BindStatement(duck::Statement(std::move(query)));
  }

  TableRefPtr From() const {
    TableRefPtr target = ScanRef(target_, edit_.alias);
    if (!edit_.source) return target;
    TableRefPtr source = edit_.source->Copy();
    dd::JoinType type = Has(MergeAction::kNotInTarget) ? dd::JoinType::RIGHT : dd::JoinType::INNER;
    if (Has(MergeAction::kNotInSource)) {
      type = Has(MergeAction::kNotInTarget) ? dd::JoinType::OUTER : dd::JoinType::LEFT;
      ParsedExprs marked = duck::Exprs(context_, Format("*, true AS {}", kInSourceColumn));
      source = duck::Subquery(duck::Select(std::move(marked), std::move(source)), source_alias_);
    }
    return duck::Join(std::move(target), type, std::move(source),
                      edit_.on ? edit_.on->Copy() : nullptr);
  }

  // The test for whether a row is of the kind `when`. Null for kMatched, which comes last in the
  // CASE and takes the remaining rows.
  static ParsedExpr Applies(MergeAction::When when) {
    if (when == MergeAction::kMatched) return nullptr;
    return IsNull(
        duck::Column(when == MergeAction::kNotInTarget ? kPositionColumn : kInSourceColumn));
  }

  // One CASE both picks the clause and computes its values, so that no value is computed for a
  // clause that is not taken.
  ParsedExpr Choice() const {
    ParsedExpr all;
    for (const MergeAction::When when :
         {MergeAction::kMatched, MergeAction::kNotInSource, MergeAction::kNotInTarget}) {
      if (when != MergeAction::kMatched && !Has(when)) continue;
      ParsedExpr choice = duck::Call("row", Outputs(nullptr));
      for (auto action = edit_.actions.rbegin(); action != edit_.actions.rend(); ++action) {
        if (action->when != when) continue;
        choice = If(Condition(*action), duck::Call("row", Outputs(&*action)), std::move(choice));
      }
      all = If(Applies(when), std::move(choice), std::move(all));
    }
    return all;
  }

  // An unmatched row has only one side, and a bare name means that side's column.
  void Qualify(dd::ParsedExpression& expr, MergeAction::When when) const {
    if (when == MergeAction::kMatched || expr.GetExpressionClass() == dd::ExpressionClass::LAMBDA)
      return;
    if (expr.GetExpressionClass() != dd::ExpressionClass::COLUMN_REF) {
      dd::ParsedExpressionIterator::EnumerateChildren(
          expr, [&](dd::ParsedExpression& child) { Qualify(child, when); });
      return;
    }
    const bool in_source = when == MergeAction::kNotInTarget;
    const Identifier present(in_source ? source_alias_ : edit_.alias);
    const Identifier absent(in_source ? edit_.alias : source_alias_);
    auto& names = expr.Cast<dd::ColumnRefExpression>().ColumnNamesMutable();
    if (names.size() > 1 && names[0] == absent) {
      Fail(sqlstate::kNoColumn, "{} cannot be used where there is no matching row of {}",
           expr.ToString(), absent.GetIdentifierName());
    }
    if ((names.size() == 1 || names[0] != present) &&
        std::ranges::count(target_names_, names[0]) > 0) {
      names.insert(names.begin(), present);
    }
  }

  ParsedExpr InScope(const ParsedExpr& expr, const MergeAction& action) const {
    ParsedExpr copy = expr->Copy();
    Qualify(*copy, action.when);
    return copy;
  }

  ParsedExpr Condition(const MergeAction& action) const {
    return action.condition ? InScope(action.condition, action) : nullptr;
  }

  std::vector<size_t> PathOf(std::span<const std::string> names) const {
    if (names.size() > 1 && EqualsFolded(names[0], edit_.alias)) {
      const auto column = table::FindField(target_->columns, names[0]);
      const bool is_field = column && table::FindField(columns_[*column].type.children, names[1]);
      if (!is_field) names = names.subspan(1);
    }
    std::vector<size_t> path;
    std::span<const Field> fields = target_->columns;
    for (const std::string& name : names) {
      path.push_back(
          table::GetField(fields, name, path.empty() ? target_->name : names[path.size() - 1]));
      const table::Type& type = fields[path.back()].type;
      fields = type.id == table::TypeId::kStruct ? type.children : std::span<const Field>();
    }
    return path;
  }

  std::vector<Placed> Place(const MergeAction& action) const {
    const std::vector<Field>& visible = target_->columns;
    std::vector<Placed> placed;
    for (size_t i = 0; action.all_from_source && i < visible.size(); ++i) {
      const auto name = FindName(source_names_, visible[i].name);
      if (!name) {
        Fail(sqlstate::kNoColumn, "* needs the column '{}' of {}, but the source has none.{}",
             visible[i].name, target_->name, Suggest(source_names_, visible[i].name));
      }
      placed.push_back({{i}, Qualified(source_alias_, Identifier(source_names_[*name]))});
    }
    for (const Assignment& assignment : action.assignments) {
      if (assignment.column.empty() && action.assignments.size() != visible.size()) {
        Fail(sqlstate::kBadStatement, "INSERT into {} needs {}, but gets {}", target_->name,
             Count(visible.size(), "column"), action.assignments.size());
      }
      placed.push_back(
          {assignment.column.empty() ? std::vector{placed.size()} : PathOf(assignment.column),
           InScope(assignment.value, action)});
    }
    return placed;
  }

  // The new value of the field at `path`: `old`, with the assignments in `placed` applied.
  ParsedExpr Assemble(const Field& field, std::vector<size_t> path, ParsedExpr old,
                      const std::vector<Placed>& placed) const {
    std::vector<const Placed*> within;
    for (const Placed& one : placed) {
      if (std::ranges::mismatch(path, one.path).in1 == path.end()) within.push_back(&one);
    }
    if (within.empty()) return old;
    if (std::ranges::none_of(within, [&](const Placed* one) { return one->path == path; })) {
      ParsedExprs children;
      path.push_back(0);
      for (const Field& child : field.type.children) {
        children.push_back(Assemble(child, path, duck::FieldAt(old->Copy(), path.back()), placed));
        ++path.back();
      }
      return Typed(duck::Call("row", std::move(children)), field);
    }
    if (within.size() > 1)
      Fail(sqlstate::kDuplicateColumn, "Column '{}' is assigned twice", field.name);
    const ParsedExpr& value = within.front()->value;
    if (value->GetExpressionType() == dd::ExpressionType::VALUE_DEFAULT)
      return Typed(DefaultOf(field), field);
    if (field.type.is_nested()) CheckAssignable(Bind(value->Copy(), From()).types.at(0), field);
    return spark::Assign(context_, value->Copy(), duck::ToDuck(field.type));
  }

  // `action` is null for a row that no clause takes.
  ParsedExprs Outputs(const MergeAction* action) const {
    const MergeAction::Verb verb = action != nullptr ? action->verb : MergeAction::kNothing;
    ParsedExprs outputs = ListOf(duck::Constant(Value::INTEGER(verb)));
    if (OnlyDeletes(edit_)) return outputs;
    const std::vector<Placed> placed = action != nullptr ? Place(*action) : std::vector<Placed>();
    for (size_t i = 0; i < columns_.size(); ++i) {
      const Field& column = columns_[i];
      // A generated column is set to null, so that RowRules computes it again.
      ParsedExpr old =
          verb == MergeAction::kUpdate && !generated_.contains(column.id)
              ? Qualified(edit_.alias, target_names_[i])
              : Typed(verb == MergeAction::kInsert ? DefaultOf(column) : duck::Constant(Value()),
                      column);
      outputs.push_back(Assemble(column, {i}, std::move(old), placed));
    }
    return outputs;
  }

  ClientContext& context_;
  const Edit& edit_;
  const ScanSpecPtr& target_;
  const std::vector<Field>& columns_;
  std::map<int, std::string> generated_;
  dd::vector<Identifier> target_names_;
  std::string source_alias_;
  std::vector<std::string> source_names_;
};

}  // namespace

QueryNodePtr EditQuery(ClientContext& context, const Edit& edit, const ScanSpecPtr& target,
                       const std::vector<Field>& columns) {
  return Builder(context, edit, target, columns).Build();
}

bool OnlyDeletes(const Edit& edit) {
  return std::ranges::all_of(edit.actions, [](const MergeAction& action) {
    return action.verb == MergeAction::kDelete || action.verb == MergeAction::kNothing;
  });
}

}  // namespace tarn::engine
