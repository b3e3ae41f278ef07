#include "cdc/change_log/column_lineage.h"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression/bound_constant_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/logical_cte.hpp>
#include <duckdb/planner/operator/logical_cteref.hpp>

#include "base/text.h"

namespace tarn::cdc {
namespace {

using Operator = dd::LogicalOperatorType;
using ColumnRef = dd::BoundColumnRefExpression;

}  // namespace

ColumnLineage::ColumnLineage(const dd::LogicalOperator& plan) {
  Trace(plan);
  if (plan.type == Operator::LOGICAL_MATERIALIZED_CTE) outputs_ = OutputsOf(*plan.children[1]);
  if (plan.type != Operator::LOGICAL_PROJECTION) return;
  for (const BoundExpr& expr : plan.expressions) outputs_.push_back(Of(*expr));
}

ColumnLineage::Column ColumnLineage::Of(const dd::ColumnBinding& binding) const {
  const auto found = columns_.find({binding.table_index.index, binding.column_index.GetIndex()});
  return found != columns_.end() ? found->second : Column();
}

ColumnLineage::Column ColumnLineage::Of(const dd::Expression& expr) const {
  if (expr.GetExpressionClass() == ColumnRef::TYPE) return Of(expr.Cast<ColumnRef>().Binding());
  Column computed;
  dd::ExpressionIterator::VisitExpression<ColumnRef>(
      expr, [&](const ColumnRef& ref) { computed.inputs.merge(Of(ref.Binding()).inputs); });
  return computed;
}

std::vector<ColumnLineage::Column> ColumnLineage::OutputsOf(dd::LogicalOperator& plan) const {
  std::vector<Column> outputs;
  for (const dd::ColumnBinding& binding : plan.GetColumnBindings()) {
    outputs.push_back(Of(binding));
    outputs.back().log = nullptr;
  }
  return outputs;
}

void ColumnLineage::TraceScan(const dd::LogicalOperator& plan) {
  const std::shared_ptr<files::ChangeLog> log = files::ChangeLogOf(plan);
  const auto& scan = plan.Cast<dd::LogicalGet>();
  for (size_t i = 0; log && i < scan.GetColumnIds().size(); ++i) {
    const Identifier& name = scan.GetColumnName(scan.GetColumnIds()[i]);
    columns_[{scan.table_index.index, i}] = {
        .inputs = {Lower(name.GetIdentifierName())}, .is_copy = true, .log = log.get()};
  }
}

void ColumnLineage::TraceUnion(const dd::LogicalOperator& plan) {
  std::vector<Column> merged = OutputsOf(*plan.children[0]);
  for (const auto& child : plan.children) {
    std::vector<Column> outputs = OutputsOf(*child);
    for (size_t i = 0; i < merged.size(); ++i) {
      merged[i].is_copy &= outputs[i].is_copy && outputs[i].inputs == merged[i].inputs;
      merged[i].inputs.merge(outputs[i].inputs);
    }
  }
  for (size_t i = 0; i < merged.size(); ++i)
    columns_[{plan.GetTableIndex().front().index, i}] = merged[i];
}

void ColumnLineage::NoteCondition(const dd::Expression& condition) {
  std::set<const files::ChangeLog*> logs;
  dd::ExpressionIterator::VisitExpression<ColumnRef>(condition, [&](const ColumnRef& ref) {
    const Column column = Of(ref.Binding());
    logs.insert(column.inputs.contains("_table") ? column.log : nullptr);
  });
  if (logs.size() == 1 && *logs.begin() != nullptr &&
      !(*logs.begin())->columns().contains("_table"))
    conditions_.emplace_back(*logs.begin(), condition.Copy());
}

void ColumnLineage::Trace(const dd::LogicalOperator& plan) {
  for (const auto& child : plan.children) {
    Trace(*child);
    if (plan.type == Operator::LOGICAL_MATERIALIZED_CTE && child == plan.children[0])
      ctes_[plan.Cast<dd::LogicalCTE>().table_index.index] = OutputsOf(*child);
  }
  switch (plan.type) {
    case Operator::LOGICAL_GET:
      return TraceScan(plan);
    case Operator::LOGICAL_UNION:
      return TraceUnion(plan);
    case Operator::LOGICAL_FILTER:
      for (const BoundExpr& condition : plan.expressions) NoteCondition(*condition);
      return;
    case Operator::LOGICAL_CTE_REF: {
      const auto& ref = plan.Cast<dd::LogicalCTERef>();
      const std::vector<Column>& cte = ctes_[ref.cte_index.index];
      for (size_t i = 0; i < cte.size(); ++i) columns_[{ref.table_index.index, i}] = cte[i];
      return;
    }
    case Operator::LOGICAL_PROJECTION:
    case Operator::LOGICAL_UNNEST:
    case Operator::LOGICAL_WINDOW:
      for (size_t i = 0; i < plan.expressions.size(); ++i)
        columns_[{plan.GetTableIndex().front().index, i}] = Of(*plan.expressions[i]);
      return;
    default:
      return;
  }
}

bool ColumnLineage::Takes(ClientContext& context, const files::ChangeLog& log,
                          const std::string& table) const {
  return std::ranges::all_of(conditions_, [&](const auto& condition) {
    if (condition.first != &log) return true;
    BoundExpr constant = condition.second->Copy();
    dd::ExpressionIterator::VisitExpressionMutable<ColumnRef>(
        constant, [&](ColumnRef&, BoundExpr& ref) {
          ref = dd::make_uniq<dd::BoundConstantExpression>(Value(table));
        });
    Value holds;
    return !constant->IsFoldable() ||
           !dd::ExpressionExecutor::TryEvaluateScalar(context, *constant, holds) ||
           (!holds.IsNull() && holds.GetValue<bool>());
  });
}

}  // namespace tarn::cdc
