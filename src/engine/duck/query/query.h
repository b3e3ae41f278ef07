#pragma once

#include "base/error.h"
#include "engine/duck/duckdb.h"

// Builds and runs DuckDB query trees. Users' names and values enter a query as nodes, never as SQL
// text, so they need no quoting.
namespace tarn::duck {

using ParsedExprs = dd::vector<ParsedExpr>;

template <typename... Exprs>
ParsedExprs ListOf(Exprs... exprs) {
  ParsedExprs list;
  (list.push_back(std::move(exprs)), ...);
  return list;
}

ParsedExpr Column(const std::string& name);
ParsedExpr Constant(const Value& value);
ParsedExpr Star();
// A call of a function in the system catalog.
ParsedExpr Call(const std::string& function, ParsedExprs arguments);
// The field of a struct at a zero-based position.
ParsedExpr FieldAt(ParsedExpr structure, size_t position);
ParsedExpr Named(ParsedExpr expr, const std::string& alias);

// A null operand stands for true.
ParsedExpr And(ParsedExpr left, ParsedExpr right);
// A null operand stands for false.
ParsedExpr Or(ParsedExpr left, ParsedExpr right);

// Exprs parses a select list, and Expr one expression. `sql` must hold only names that Tarn
// generated.
ParsedExprs Exprs(ClientContext& context, const std::string& sql);
ParsedExpr Expr(ClientContext& context, const std::string& sql);

dd::unique_ptr<dd::SelectNode> Select(ParsedExprs list, TableRefPtr from, ParsedExpr where = {});

// Parses `sql`, a SELECT without a FROM clause, and makes it read `from`. `sql` must hold only
// names that Tarn generated.
QueryNodePtr SelectFrom(ClientContext& context, const std::string& sql, TableRefPtr from);

// Gives `query` a CTE that is computed once.
void AddMaterialized(dd::QueryNode& query, const std::string& name, QueryNodePtr rows);

QueryNodePtr UnionAll(dd::vector<QueryNodePtr> queries);
TableRefPtr Subquery(QueryNodePtr query, const std::string& alias);
// A null `condition` makes a cross join.
TableRefPtr Join(TableRefPtr left, dd::JoinType type, TableRefPtr right, ParsedExpr condition);
dd::unique_ptr<dd::SelectStatement> Statement(QueryNodePtr query);

// A query that returns the literal `rows`.
QueryNodePtr Rows(const std::vector<std::string>& names, const Types& types,
                  const std::vector<dd::vector<Value>>& rows);

// A call of one of Tarn's internal table functions. The function's bind retrieves `info` with
// InfoOf.
TableRefPtr FunctionRef(const std::string& function, dd::shared_ptr<dd::TableFunctionInfo> info,
                        const std::string& alias);

// The info that was passed to FunctionRef. Fails if a user called the function from SQL.
template <typename Info>
dd::shared_ptr<Info> InfoOf(const dd::TableFunctionBindInput& input) {
  if (dynamic_cast<Info*>(input.ref.bind_info.get()) == nullptr) {
    Fail(sqlstate::kUnsupported, "{} is internal, and cannot be called from SQL",
         input.table_function.GetName().GetIdentifierName());
  }
  return dd::shared_ptr_cast<dd::TableFunctionInfo, Info>(input.ref.bind_info);
}

// The sum of two BIGINTs, which wraps around on overflow.
BoundExpr Plus(BoundExpr left, BoundExpr right);

// Makes serializing a call of `function` fail. DuckDB's optimiser then skips the rewrites that copy
// a plan by serializing it.
void ForbidSerializing(dd::BaseTableFunction& function);

// Runs `body` in the running statement's DuckDB transaction or, between statements, in a new
// transaction.
void InTransaction(ClientContext& context, const std::function<void()>& body);

// The value of an expression that uses no column.
Value Evaluate(ClientContext& context, ParsedExpr expr);

// The parameters with which to run `statement`, which may be a part of the session's running
// statement. Declares the running statement's parameters in `statement`, so that it can use any of
// them.
dd::QueryParameters ParametersFor(ClientContext& context, dd::SQLStatement& statement);

// Runs a statement, and throws if it fails. Use Drain instead if the statement returns many rows.
dd::unique_ptr<dd::QueryResult> Run(ClientContext& context,
                                    dd::unique_ptr<dd::SQLStatement> statement);

}  // namespace tarn::duck
