#include "engine/duck/query/conditions.h"

#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_filter.hpp>
#include <duckdb/planner/operator/logical_join.hpp>

namespace tarn::duck {
namespace {

using Type = dd::LogicalOperatorType;

// Replaces the references in `expr` to columns of `table`. `replacement` returns null to keep a
// reference.
void Replace(BoundExpr& expr, dd::TableIndex table,
             const std::function<BoundExpr(idx_t)>& replacement) {
  if (expr->GetExpressionClass() != dd::ExpressionClass::BOUND_COLUMN_REF) {
    return dd::ExpressionIterator::EnumerateChildren(
        *expr, [&](BoundExpr& child) { Replace(child, table, replacement); });
  }
  const auto& column = expr->Cast<dd::BoundColumnRefExpression>();
  if (column.Depth() > 0 || column.Binding().table_index != table) return;
  if (BoundExpr other = replacement(column.Binding().column_index)) expr = std::move(other);
}

// Whether removing a row from `child` removes only the output rows made from that row, and adds no
// output row.
bool PassesRowByRow(const dd::LogicalOperator& plan, size_t child) {
  if (plan.type == Type::LOGICAL_COMPARISON_JOIN || plan.type == Type::LOGICAL_ANY_JOIN) {
    const dd::JoinType join = plan.Cast<dd::LogicalJoin>().join_type;
    return join == dd::JoinType::INNER ||
           (child == 0 && (join == dd::JoinType::LEFT || join == dd::JoinType::MARK));
  }
  return plan.type == Type::LOGICAL_FILTER || plan.type == Type::LOGICAL_PROJECTION ||
         plan.type == Type::LOGICAL_CROSS_PRODUCT;
}

}  // namespace

Conditions Conditions::Below(const dd::LogicalOperator& plan, size_t child) const {
  Conditions below;
  if (!PassesRowByRow(plan, child)) return below;
  for (const BoundExpr& condition : all_) {
    BoundExpr& copy = below.all_.emplace_back(condition->Copy());
    if (plan.type != Type::LOGICAL_PROJECTION) continue;
    Replace(copy, plan.Cast<dd::LogicalProjection>().table_index,
            [&](idx_t column) { return plan.expressions[column]->Copy(); });
  }
  if (plan.type == Type::LOGICAL_FILTER) {
    dd::vector<BoundExpr> own;
    for (const BoundExpr& condition : plan.expressions) own.push_back(condition->Copy());
    dd::LogicalFilter::SplitPredicates(own);
    std::ranges::move(own, std::back_inserter(below.all_));
  }
  return below;
}

bool Conditions::MayHold(ClientContext& context, dd::TableIndex table, const Known& known) const {
  return std::ranges::all_of(all_, [&](const BoundExpr& condition) {
    BoundExpr bound = condition->Copy();
    Replace(bound, table, [&](idx_t column) -> BoundExpr {
      const std::optional<Value> value = known(column);
      return value ? dd::make_uniq<dd::BoundConstantExpression>(*value) : nullptr;
    });
    Value holds;
    return !bound->IsFoldable() ||
           !dd::ExpressionExecutor::TryEvaluateScalar(context, *bound, holds) ||
           (!holds.IsNull() && holds.GetValue<bool>());
  });
}

}  // namespace tarn::duck
