#pragma once

#include "engine/duck/duckdb.h"

// Builds parts of DuckDB's logical plans, for code that must change a query after it is bound.
namespace tarn::duck {

using BoundExprs = dd::vector<BoundExpr>;
using OperatorPtr = dd::unique_ptr<dd::LogicalOperator>;

// A bound plan, and the expressions over it that are its columns.
struct Relation {
  void Add(BoundExpr column, std::string name) {
    columns.push_back(std::move(column));
    names.push_back(std::move(name));
  }

  OperatorPtr plan;
  BoundExprs columns;
  std::vector<std::string> names;
};

// Binds a copy of `query`. Each call gives a plan with table indexes of its own.
Relation BindRelation(dd::Binder& parent, const dd::QueryNode& query);

// A query whose plan comes from `make`, which is called each time that the query is bound.
QueryNodePtr PlannedQuery(std::function<Relation(dd::Binder&)> make);

// A reference to each of the plan's columns.
BoundExprs ColumnsOf(dd::LogicalOperator& plan);
BoundExprs CopyAll(std::span<const BoundExpr> exprs);
BoundExpr BoundColumn(const LogicalType& type, dd::TableIndex table, size_t position);
BoundExpr BoundConstant(const Value& value);
// An operator of one operand that gives a boolean, such as NOT or IS NULL.
BoundExpr BoundTest(dd::ExpressionType type, BoundExpr operand);
// A null `left` is left out.
BoundExpr BoundAnd(BoundExpr left, BoundExpr right);
BoundExpr BoundOr(BoundExpr left, BoundExpr right);
// The operands must have one type.
BoundExpr BoundCoalesce(BoundExpr first, BoundExpr second);

// Fills a flat vector with a value for each row of the arguments, including the rows with nulls.
// It is called on many threads at once.
using NativeFunction = std::function<void(const DataChunk& arguments, Vector& result)>;

// A call of C++ code that is in no catalog. The code must give equal results for equal arguments.
BoundExpr CallNative(const std::string& name, const LogicalType& type, BoundExprs arguments,
                     NativeFunction function);

OperatorPtr Filtered(OperatorPtr plan, BoundExpr condition);
OperatorPtr Projected(OperatorPtr plan, dd::TableIndex index, BoundExprs columns);

// Registers the internal table function behind PlannedQuery.
void RegisterPlannedQuery(dd::ExtensionLoader& loader);

}  // namespace tarn::duck
