#include "pipeline/views/plan_tree.h"

#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "engine/scan/file_list.h"

namespace tarn::pipeline {
namespace {

using dd::LogicalOperatorType;

// A scan cannot be copied, so each further copy of a CTE is taken from a new binding of the query.
class CteInliner {
 public:
  CteInliner(dd::Binder& binder, const dd::QueryNode& query) : binder_(binder), query_(query) {}

  InlinedQuery Run() {
    duck::Relation relation = Bind();
    Inline(relation.plan);
    return {.relation = std::move(relation), .has_copies = bindings_ > 1};
  }

 private:
  // Moves every CTE's plan to `unused_`, and returns the rest of the query.
  duck::Relation Bind() {
    constexpr size_t kMaxBindings = 16;
    if (++bindings_ > kMaxBindings) throw NotIncremental("The query uses its CTEs too many times.");
    duck::Relation relation = duck::BindRelation(binder_, query_);
    size_t count = 0;
    TakeDefinitions(relation.plan, count);
    return relation;
  }

  void TakeDefinitions(duck::OperatorPtr& plan, size_t& count) {
    if (plan->type == LogicalOperatorType::LOGICAL_RECURSIVE_CTE)
      throw NotIncremental("The query has a recursive CTE.");
    for (duck::OperatorPtr& child : plan->children) TakeDefinitions(child, count);
    if (plan->type != LogicalOperatorType::LOGICAL_MATERIALIZED_CTE) return;
    if (IsCorrelated(*plan->children[0])) throw NotIncremental("The query has a correlated CTE.");
    ordinals_[plan->Cast<dd::LogicalMaterializedCTE>().table_index] = count;
    unused_.emplace(count++, std::move(plan->children[0]));
    plan = duck::OperatorPtr(std::move(plan->children[1]));
  }

  void Inline(duck::OperatorPtr& plan) {
    for (duck::OperatorPtr& child : plan->children) Inline(child);
    if (plan->type != LogicalOperatorType::LOGICAL_CTE_REF) return;
    const auto& ref = plan->Cast<dd::LogicalCTERef>();
    const size_t ordinal = ordinals_.at(ref.cte_index);
    if (!unused_.contains(ordinal)) Bind();
    duck::OperatorPtr definition = std::move(unused_.extract(ordinal).mapped());
    Inline(definition);
    duck::BoundExprs columns = duck::ColumnsOf(*definition);
    plan = duck::Projected(std::move(definition), ref.table_index, std::move(columns));
  }

  dd::Binder& binder_;
  const dd::QueryNode& query_;
  size_t bindings_ = 0;
  // A CTE has the same ordinal in every binding, but another table index.
  std::map<dd::TableIndex, size_t> ordinals_;
  std::multimap<size_t, duck::OperatorPtr> unused_;
};

}  // namespace

InlinedQuery BindInlined(dd::Binder& binder, const dd::QueryNode& query) {
  return CteInliner(binder, query).Run();
}

engine::ScanSpecPtr ChangingScan(const dd::LogicalOperator& op) {
  const engine::FileList* files = engine::FileListOf(op);
  if (files == nullptr || !files->spec()->source) return nullptr;
  const auto& source = files->spec()->source.value();
  return source.version == source.table->current() ? files->spec() : nullptr;
}

bool IsCorrelated(const dd::LogicalOperator& plan) {
  std::set<dd::TableIndex> own;
  std::set<dd::TableIndex> outer;
  VisitOperators(plan, [&](const dd::LogicalOperator& op) {
    for (const dd::TableIndex index : op.GetTableIndex()) own.insert(index);
    VisitExpressions(op, [&](const dd::Expression& expr) {
      VisitColumns(expr, [&](const dd::BoundColumnRefExpression& column) {
        if (column.Depth() > 0) outer.insert(column.Binding().table_index);
      });
    });
  });
  return !std::ranges::includes(own, outer);
}

void VisitOperators(const dd::LogicalOperator& plan,
                    const std::function<void(const dd::LogicalOperator&)>& visit) {
  visit(plan);
  for (const duck::OperatorPtr& child : plan.children) VisitOperators(*child, visit);
}

void VisitExpressions(const dd::LogicalOperator& op,
                      const std::function<void(const dd::Expression&)>& visit) {
  dd::LogicalOperatorVisitor::EnumerateExpressions(op,
                                                   [&](const BoundExpr* expr) { visit(**expr); });
}

void VisitColumns(const dd::Expression& expr,
                  const std::function<void(const dd::BoundColumnRefExpression&)>& visit) {
  dd::ExpressionIterator::VisitExpression<dd::BoundColumnRefExpression>(expr, visit);
}

}  // namespace tarn::pipeline
