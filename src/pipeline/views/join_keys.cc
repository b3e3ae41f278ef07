#include "pipeline/views/join_keys.h"

#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/list.hpp>

namespace tarn::pipeline {
namespace {

bool IsEquality(dd::ExpressionType type) {
  return type == dd::ExpressionType::COMPARE_EQUAL ||
         type == dd::ExpressionType::COMPARE_NOT_DISTINCT_FROM;
}

// Whether `expr` uses some column, and only columns of the query `depth` levels out.
bool UsesOnlyDepth(const dd::Expression& expr, idx_t depth) {
  std::set<idx_t> depths;
  VisitColumns(expr, [&](const auto& column) { depths.insert(column.Depth()); });
  return depths == std::set{depth};
}

BoundExpr Uncorrelated(const dd::Expression& outer) {
  BoundExpr copy = outer.Copy();
  dd::ExpressionIterator::VisitExpressionMutable<dd::BoundColumnRefExpression>(
      copy, [](dd::BoundColumnRefExpression& column, BoundExpr&) { column.DepthMutable() = 0; });
  return copy;
}

JoinKeys KeysOfSubquery(dd::LogicalJoin& join) {
  JoinKeys keys;
  for (dd::LogicalOperator* op = join.children[1].get();
       op->type == dd::LogicalOperatorType::LOGICAL_PROJECTION ||
       op->type == dd::LogicalOperatorType::LOGICAL_FILTER;
       op = op->children[0].get()) {
    if (op->type != dd::LogicalOperatorType::LOGICAL_FILTER || IsCorrelated(*op->children[0]))
      continue;
    keys.right_rows = op->children.data();
    for (const BoundExpr& condition : op->expressions) {
      if (!IsEquality(condition->GetExpressionType())) continue;
      const auto& operands = condition->Cast<dd::BoundFunctionExpression>().GetChildren();
      for (const size_t outer : {0, 1}) {
        if (!UsesOnlyDepth(*operands[outer], 1) || !UsesOnlyDepth(*operands[1 - outer], 0))
          continue;
        keys.left.push_back(Uncorrelated(*operands[outer]));
        keys.right.push_back(operands[1 - outer]->Copy());
      }
    }
    break;
  }
  return keys;
}

// Whether `key` is null in the rows that an outer join pads with nulls.
bool IsColumnOrCast(const dd::Expression& key) {
  if (!dd::BoundCastExpression::IsCast(key))
    return key.GetExpressionClass() == dd::ExpressionClass::BOUND_COLUMN_REF;
  return IsColumnOrCast(dd::BoundCastExpression::Child(key.Cast<dd::BoundFunctionExpression>()));
}

JoinKeys KeysOfConditions(dd::LogicalComparisonJoin& join) {
  JoinKeys keys{.right_rows = &join.children[1]};
  for (const dd::JoinCondition& condition : join.conditions) {
    if (!condition.IsComparison() || !IsEquality(condition.GetComparisonType())) continue;
    const dd::Expression& left = condition.GetLHS();
    const dd::Expression& right = condition.GetRHS();
    if (join.join_type == dd::JoinType::OUTER) {
      if (!IsColumnOrCast(left) || !IsColumnOrCast(right)) continue;
      keys.joined.push_back(duck::BoundCoalesce(left.Copy(), right.Copy()));
    }
    keys.left.push_back(left.Copy());
    keys.right.push_back(right.Copy());
  }
  return keys;
}

// One null on the right turns every false result of IN into a null. Only a WHERE that needs the
// result to be true cannot tell the two apart.
bool TellsNullFromFalse(const dd::LogicalOperator& plan, dd::TableIndex mark) {
  bool tells = false;
  VisitOperators(plan, [&](const dd::LogicalOperator& op) {
    VisitExpressions(op, [&](const dd::Expression& expr) {
      if (op.type == dd::LogicalOperatorType::LOGICAL_FILTER &&
          expr.GetExpressionClass() == dd::ExpressionClass::BOUND_COLUMN_REF)
        return;
      VisitColumns(expr,
                   [&](const auto& column) { tells |= column.Binding().table_index == mark; });
    });
  });
  return tells;
}

}  // namespace

JoinKeys FindJoinKeys(dd::LogicalJoin& join, const dd::LogicalOperator& plan) {
  using dd::JoinType;
  const JoinType type = join.join_type;
  if (type == JoinType::SINGLE) throw NotIncremental("The query has a scalar subquery.");
  JoinKeys keys;
  if (join.type == dd::LogicalOperatorType::LOGICAL_DEPENDENT_JOIN) {
    if (type != JoinType::OUTER && type != JoinType::RIGHT) keys = KeysOfSubquery(join);
  } else if (join.type == dd::LogicalOperatorType::LOGICAL_COMPARISON_JOIN) {
    if (type == JoinType::MARK && TellsNullFromFalse(plan, join.mark_index))
      throw NotIncremental(
          "The query has NOT IN, or uses the value of IN, which one null can change for every "
          "row. Use EXISTS or NOT EXISTS.");
    if (type == JoinType::LEFT || type == JoinType::OUTER || type == JoinType::SEMI ||
        type == JoinType::ANTI || type == JoinType::MARK)
      keys = KeysOfConditions(join.Cast<dd::LogicalComparisonJoin>());
  }
  if (keys.left.empty())
    throw NotIncremental(
        "The query has an outer join or a subquery that does not simply match rows by equal "
        "columns.");
  if (type != JoinType::OUTER) keys.joined = duck::CopyAll(keys.left);
  return keys;
}

}  // namespace tarn::pipeline
