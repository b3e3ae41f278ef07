#pragma once

#include "pipeline/views/plan_tree.h"

namespace duckdb {
class LogicalJoin;
}

namespace tarn::pipeline {

// The values that must be equal for a left row and a right row of a join to meet.
struct JoinKeys {
  duck::BoundExprs left;
  duck::BoundExprs right;
  duck::BoundExprs joined;  // The same values, over the join's result.
  // What `right` is computed from. In a correlated subquery, that is the input of its WHERE.
  duck::OperatorPtr* right_rows = nullptr;
};

// Finds the keys of an outer, semi, anti or lateral join, or of EXISTS or IN, within `plan`. Throws
// NotIncremental if a right row can affect left rows that have another key.
JoinKeys FindJoinKeys(dd::LogicalJoin& join, const dd::LogicalOperator& plan);

}  // namespace tarn::pipeline
