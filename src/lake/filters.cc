#include "lake/filters.h"

#include "bridge/types.h"

namespace tarn::lake {
namespace {

using dd::ExpressionClass;
using dd::ExpressionType;
using table::Predicate;
using Op = Predicate::Op;

std::optional<Op> ComparisonOp(ExpressionType type) {
  switch (type) {
    case ExpressionType::COMPARE_EQUAL:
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

// Translates a filter on one column.
class FilterReader {
 public:
  explicit FilterReader(const table::Field& field) : field_(field) {}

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
  static bool IsColumn(const dd::Expression& expr) {
    return expr.GetExpressionClass() == ExpressionClass::BOUND_REF;
  }

  Predicate Compare(const dd::Expression& left, ExpressionType type,
                    const dd::Expression& right) const {
    const std::optional<Op> op = ComparisonOp(type);
    if (!op) return {};
    if (IsColumn(right) && !IsColumn(left)) {
      return Compare(right, dd::FlipComparisonExpression(type), left);
    }
    if (!IsColumn(left) || right.GetExpressionClass() != ExpressionClass::BOUND_CONSTANT) return {};
    const Value& value = right.Cast<dd::BoundConstantExpression>().GetValue();
    if (value.type() != bridge::ToDuck(field_.type)) return {};
    return {*op, field_.id, bridge::ToLiteral(value)};
  }

  Predicate ReadConjunction(const dd::BoundConjunctionExpression& expr) const {
    Predicate result{expr.GetExpressionType() == ExpressionType::CONJUNCTION_OR ? Op::kOr
                                                                                : Op::kAnd};
    for (const BoundExpr& child : expr.GetChildren()) result.children.push_back(Read(*child));
    return result;
  }

  Predicate ReadOperator(const dd::BoundOperatorExpression& expr) const {
    const auto& children = expr.GetChildren();
    if (children.empty() || !IsColumn(*children[0])) return {};
    const ExpressionType type = expr.GetExpressionType();
    if (type == ExpressionType::OPERATOR_IS_NULL) return {Op::kIsNull, field_.id};
    if (type == ExpressionType::OPERATOR_IS_NOT_NULL) return {Op::kNotNull, field_.id};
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
    // A join's filters are optional: true of every row that matters, but not worth testing each.
    const Identifier& name = expr.Function().GetName();
    const dd::Expression* inner = nullptr;
    if (name == dd::OptionalFilterScalarFun::NAME) {
      inner = expr.BindInfo()->Cast<dd::OptionalFilterFunctionData>().child_filter_expr.get();
    } else if (name == dd::SelectivityOptionalFilterScalarFun::NAME) {
      inner = expr.BindInfo()
                  ->Cast<dd::SelectivityOptionalFilterFunctionData>()
                  .child_filter_expr.get();
    }
    return inner != nullptr && IsColumn(*expr.GetChildren()[0]) ? Read(*inner) : Predicate();
  }

  const table::Field& field_;
};

}  // namespace

Predicate ToPredicate(const dd::TableFilterSet& filters, const dd::vector<dd::ColumnIndex>& scanned,
                      const std::vector<table::Field>& columns) {
  Predicate all;
  for (const auto& entry : filters) {
    const idx_t column = scanned[entry.GetIndex()].GetPrimaryIndex();
    if (column >= columns.size() || columns[column].type.is_nested() ||
        entry.Filter().filter_type != dd::TableFilterType::EXPRESSION_FILTER) {
      continue;
    }
    all.children.push_back(
        FilterReader(columns[column]).Read(*entry.Filter().Cast<dd::ExpressionFilter>().expr));
  }
  return all;
}

}  // namespace tarn::lake
