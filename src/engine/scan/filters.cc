#include "engine/scan/filters.h"

#include "engine/duck/types/types.h"

namespace tarn::engine {
namespace {

using dd::ExpressionClass;
using dd::ExpressionType;
using table::Predicate;
using Op = Predicate::Op;

std::optional<Op> ComparisonOp(ExpressionType type) {
  switch (type) {
    case ExpressionType::COMPARE_EQUAL:
    case ExpressionType::COMPARE_NOT_DISTINCT_FROM:
      return Op::kEqual;
    case ExpressionType::COMPARE_LESSTHAN:
      return Op::kLess;
    case ExpressionType::COMPARE_LESSTHANOREQUALTO:
      return Op::kLessOrEqual;
    case ExpressionType::COMPARE_GREATERTHAN:
      return Op::kGreater;
    case ExpressionType::COMPARE_GREATERTHANOREQUALTO:
      return Op::kGreaterOrEqual;
    default:
      return std::nullopt;
  }
}

// Translates one bound expression into a Predicate.
class FilterReader {
 public:
  // Gives the scanned column that an expression refers to, or null.
  using FindColumn = std::function<const table::Field*(const dd::Expression&)>;

  explicit FilterReader(FindColumn find_column) : find_column_(std::move(find_column)) {}

  // A reader for a table filter, in which every reference means `field`.
  static FilterReader On(const table::Field& field) {
    return FilterReader([&field](const dd::Expression& expr) {
      return expr.GetExpressionClass() == ExpressionClass::BOUND_REF ? &field : nullptr;
    });
  }

  Predicate Read(const dd::Expression& expr) const {
    switch (expr.GetExpressionClass()) {
      case ExpressionClass::BOUND_CONJUNCTION:
        return ReadConjunction(expr.Cast<dd::BoundConjunctionExpression>());
      case ExpressionClass::BOUND_OPERATOR:
        return ReadOperator(expr.Cast<dd::BoundOperatorExpression>());
      case ExpressionClass::BOUND_FUNCTION:
        return ReadFunction(expr.Cast<dd::BoundFunctionExpression>());
      default:
        return {};
    }
  }

 private:
  // The primitive column, or primitive field within structs, that `expr` refers to. Null for any
  // other expression.
  const table::Field* FieldOf(const dd::Expression& expr) const {
    dd::vector<dd::StructExtractPathEntry> path;
    const table::Field* field = find_column_(dd::PeelStructExtractPath(expr, path));
    for (const dd::StructExtractPathEntry& step : path) {
      if (field == nullptr || step.child_idx >= field->type.children.size()) return nullptr;
      field = &field->type.children[step.child_idx];
    }
    return field != nullptr && !field->type.is_nested() ? field : nullptr;
  }

  Predicate Compare(const dd::Expression& left, ExpressionType type,
                    const dd::Expression& right) const {
    const std::optional<Op> op = ComparisonOp(type);
    const auto is_constant = [](const dd::Expression& expr) {
      return expr.GetExpressionClass() == ExpressionClass::BOUND_CONSTANT;
    };
    if (!op) return {};
    if (is_constant(left) && !is_constant(right)) {
      return Compare(right, dd::FlipComparisonExpression(type), left);
    }
    const table::Field* field = FieldOf(left);
    if (field == nullptr || !is_constant(right)) return {};
    const Value& value = right.Cast<dd::BoundConstantExpression>().GetValue();
    if (value.IsNull() || value.type() != duck::ToDuck(field->type)) return {};
    return {
        .op = *op, .field_id = field->id, .value = duck::ToLiteral(value), .type = field->type.id};
  }

  Predicate ReadConjunction(const dd::BoundConjunctionExpression& expr) const {
    Predicate result{expr.GetExpressionType() == ExpressionType::CONJUNCTION_OR ? Op::kOr
                                                                                : Op::kAnd};
    for (const BoundExpr& child : expr.GetChildren()) result.children.push_back(Read(*child));
    return result;
  }

  Predicate ReadOperator(const dd::BoundOperatorExpression& expr) const {
    const auto& children = expr.GetChildren();
    const table::Field* field = children.empty() ? nullptr : FieldOf(*children[0]);
    if (field == nullptr) return {};
    const ExpressionType type = expr.GetExpressionType();
    if (type == ExpressionType::OPERATOR_IS_NULL)
      return {.op = Op::kIsNull, .field_id = field->id, .type = field->type.id};
    if (type == ExpressionType::OPERATOR_IS_NOT_NULL)
      return {.op = Op::kNotNull, .field_id = field->id, .type = field->type.id};
    if (type != ExpressionType::COMPARE_IN) return {};
    Predicate any{Op::kOr};
    for (size_t i = 1; i < children.size(); ++i) {
      any.children.push_back(Compare(*children[0], ExpressionType::COMPARE_EQUAL, *children[i]));
    }
    return any;
  }

  Predicate ReadFunction(const dd::BoundFunctionExpression& expr) const {
    if (dd::BoundComparisonExpression::IsComparison(expr)) {
      return Compare(dd::BoundComparisonExpression::Left(expr), expr.GetExpressionType(),
                     dd::BoundComparisonExpression::Right(expr));
    }
    if (expr.GetExpressionType() == ExpressionType::COMPARE_BETWEEN) {
      using Between = dd::BoundBetweenExpression;
      return {.children = {Compare(Between::Input(expr), Between::LowerComparisonType(expr),
                                   Between::LowerBound(expr)),
                           Compare(Between::Input(expr), Between::UpperComparisonType(expr),
                                   Between::UpperBound(expr))}};
    }
    // DuckDB wraps a join's filter as optional: the filter is true of every row that matters, but
    // is not worth testing on each row. It can still skip files.
    const Identifier& name = expr.Function().GetName();
    const dd::Expression* inner = nullptr;
    if (name == dd::OptionalFilterScalarFun::NAME) {
      inner = expr.BindInfo()->Cast<dd::OptionalFilterFunctionData>().child_filter_expr.get();
    } else if (name == dd::SelectivityOptionalFilterScalarFun::NAME) {
      inner = expr.BindInfo()
                  ->Cast<dd::SelectivityOptionalFilterFunctionData>()
                  .child_filter_expr.get();
    }
    const table::Field* field = inner != nullptr ? FieldOf(*expr.GetChildren()[0]) : nullptr;
    return field != nullptr ? On(*field).Read(*inner) : Predicate();
  }

  FindColumn find_column_;
};

const table::Field* ColumnAt(const dd::ColumnIndex& index,
                             const std::vector<table::Field>& columns) {
  const bool is_whole = index.GetPrimaryIndex() < columns.size() && !index.IsPushdownExtract();
  return is_whole ? &columns[index.GetPrimaryIndex()] : nullptr;
}

}  // namespace

Predicate ToPredicate(const dd::vector<BoundExpr>& conditions, const dd::LogicalGet& scan,
                      const std::vector<table::Field>& columns) {
  const FilterReader reader([&](const dd::Expression& expr) -> const table::Field* {
    if (expr.GetExpressionClass() != ExpressionClass::BOUND_COLUMN_REF) return nullptr;
    const auto& column = expr.Cast<dd::BoundColumnRefExpression>();
    if (column.Depth() > 0 || column.Binding().table_index != scan.table_index) return nullptr;
    return ColumnAt(scan.GetColumnIds()[column.Binding().column_index], columns);
  });
  Predicate all;
  for (const BoundExpr& condition : conditions) all.children.push_back(reader.Read(*condition));
  return all;
}

Predicate ToPredicate(const dd::TableFilterSet& filters, const dd::vector<dd::ColumnIndex>& scanned,
                      const std::vector<table::Field>& columns) {
  Predicate all;
  for (const auto& entry : filters) {
    const table::Field* column = ColumnAt(scanned[entry.GetIndex()], columns);
    if (column == nullptr || entry.Filter().filter_type != dd::TableFilterType::EXPRESSION_FILTER)
      continue;
    all.children.push_back(
        FilterReader::On(*column).Read(*entry.Filter().Cast<dd::ExpressionFilter>().expr));
  }
  return all;
}

}  // namespace tarn::engine
