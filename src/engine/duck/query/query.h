#pragma once

#include "base/error.h"
#include "engine/duck/duckdb.h"

// Builds query trees. Users' names and values go in as nodes, never as text.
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
ParsedExpr Call(const std::string& function, ParsedExprs arguments);
ParsedExpr FieldAt(ParsedExpr structure, size_t position);
ParsedExpr Named(ParsedExpr expr, const std::string& alias);

// Null stands for true.
ParsedExpr And(ParsedExpr left, ParsedExpr right);
// Null stands for false.
ParsedExpr Or(ParsedExpr left, ParsedExpr right);

// A select list, or one expression. `sql` must hold only names that we made up.
ParsedExprs Exprs(ClientContext& context, const std::string& sql);
ParsedExpr Expr(ClientContext& context, const std::string& sql);

dd::unique_ptr<dd::SelectNode> Select(ParsedExprs list, TableRefPtr from, ParsedExpr where = {});

// `sql` is a SELECT without its FROM, and must hold only names that we made up.
QueryNodePtr SelectFrom(ClientContext& context, const std::string& sql, TableRefPtr from);

// Gives `query` a CTE that is computed once.
void AddMaterialized(dd::QueryNode& query, const std::string& name, QueryNodePtr rows);

QueryNodePtr UnionAll(dd::vector<QueryNodePtr> queries);
TableRefPtr Subquery(QueryNodePtr query, const std::string& alias);
TableRefPtr Join(TableRefPtr left, dd::JoinType type, TableRefPtr right, ParsedExpr condition);
dd::unique_ptr<dd::SelectStatement> Statement(QueryNodePtr query);

// A query that gives these rows.
QueryNodePtr Rows(const std::vector<std::string>& names, const Types& types,
                  const std::vector<dd::vector<Value>>& rows);

// A call of one of our internal table functions, which gets `info` from InfoOf.
TableRefPtr FunctionRef(const std::string& function, dd::shared_ptr<dd::TableFunctionInfo> info,
                        const std::string& alias);

template <typename Info>
dd::shared_ptr<Info> InfoOf(const dd::TableFunctionBindInput& input) {
  if (dynamic_cast<Info*>(input.ref.bind_info.get()) == nullptr) {
    Fail(sqlstate::kUnsupported, "{} is internal, and cannot be called from SQL",
         input.table_function.GetName().GetIdentifierName());
  }
  return dd::shared_ptr_cast<dd::TableFunctionInfo, Info>(input.ref.bind_info);
}

// The sum of two BIGINTs, which wraps round.
BoundExpr Plus(BoundExpr left, BoundExpr right);

// Makes `function` one whose bound form cannot be copied by serializing it; DuckDB's optimiser
// then leaves out the rewrites that would.
void ForbidSerializing(dd::BaseTableFunction& function);

// Runs `body` in the statement's transaction or, between statements, in one of its own.
void InTransaction(ClientContext& context, const std::function<void()>& body);

// The value of an expression that uses no column.
Value Evaluate(ClientContext& context, ParsedExpr expr);

// Lets `statement` use any of the parameters of the session's statement, of which it may be a part.
dd::QueryParameters ParametersFor(ClientContext& context, dd::SQLStatement& statement);

// Runs a statement that gives few rows, or none.
dd::unique_ptr<dd::QueryResult> Run(ClientContext& context,
                                    dd::unique_ptr<dd::SQLStatement> statement);

}  // namespace tarn::duck
