#pragma once

#include "engine/duck/query/plans.h"
#include "engine/scan/scan.h"

// Binds a view's query to a tree of operators, and walks such trees.
namespace tarn::pipeline {

// Thrown if a view's query has no incremental plan. The message is a sentence that says why.
struct NotIncremental : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A view's query as a tree, in which each reference to a CTE has a copy of the CTE's plan.
struct InlinedQuery {
  duck::Relation relation;
  bool has_copies = false;  // Whether some CTE is now computed more than once.
};

// Binds `query` and inlines its CTEs, so that each use of a CTE can be rewritten by itself. Throws
// NotIncremental if a CTE is recursive or correlated.
InlinedQuery BindInlined(dd::Binder& binder, const dd::QueryNode& query);

// The scan's spec if `op` reads a table's current version, and otherwise null.
engine::ScanSpecPtr ChangingScan(const dd::LogicalOperator& op);

// Whether `plan` refers to a column of an enclosing query.
bool IsCorrelated(const dd::LogicalOperator& plan);

// Calls `visit` with `plan` and then with every operator below it.
void VisitOperators(const dd::LogicalOperator& plan,
                    const std::function<void(const dd::LogicalOperator&)>& visit);
// Calls `visit` with each expression of that one operator.
void VisitExpressions(const dd::LogicalOperator& op,
                      const std::function<void(const dd::Expression&)>& visit);
// Calls `visit` with each column reference in `expr`.
void VisitColumns(const dd::Expression& expr,
                  const std::function<void(const dd::BoundColumnRefExpression&)>& visit);

}  // namespace tarn::pipeline
