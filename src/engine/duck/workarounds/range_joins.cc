#include "engine/duck/workarounds/range_joins.h"

#include <duckdb/planner/operator/logical_comparison_join.hpp>

namespace tarn::duck {
namespace {

using dd::ExpressionType;

bool IsRange(const dd::JoinCondition& condition) {
  const ExpressionType type = condition.GetComparisonType();
  return type != ExpressionType::COMPARE_NOTEQUAL && type != ExpressionType::COMPARE_DISTINCT_FROM;
}

void Repair(dd::LogicalOperator& plan) {
  for (const auto& child : plan.children) Repair(*child);
  if (plan.type != dd::LogicalOperatorType::LOGICAL_COMPARISON_JOIN) return;
  auto& join = plan.Cast<dd::LogicalComparisonJoin>();
  idx_t ranges = 0;
  if (join.join_type == dd::JoinType::INNER || join.HasEquality(ranges) || ranges < 2 ||
      std::ranges::all_of(join.conditions, &dd::JoinCondition::IsComparison))
    return;
  int kept = 0;
  for (dd::JoinCondition& condition : join.conditions) {
    if (!condition.IsComparison() || (IsRange(condition) && ++kept <= 2)) continue;
    condition = dd::JoinCondition(dd::JoinCondition::CreateExpression(std::move(condition)));
    join.filter_pushdown.reset();  // The pushdown refers to conditions by position.
  }
}

}  // namespace

void RegisterRangeJoinRepair(dd::DatabaseInstance& db) {
  dd::OptimizerExtension extension;
  extension.optimize_function = [](dd::OptimizerExtensionInput&,
                                   dd::unique_ptr<dd::LogicalOperator>& plan) { Repair(*plan); };
  dd::OptimizerExtension::Register(db.config, std::move(extension));
}

}  // namespace tarn::duck
