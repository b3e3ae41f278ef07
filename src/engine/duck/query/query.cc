#include "engine/duck/query/query.h"

#include <thread>

#include <duckdb/parser/query_node/set_operation_node.hpp>
#include <duckdb/parser/tableref/column_data_ref.hpp>
#include <duckdb/planner/expression_binder/constant_binder.hpp>

#include "engine/duck/environment.h"

namespace tarn::duck {
namespace {

ParsedExpr Conjoin(dd::ExpressionType type, ParsedExpr left, ParsedExpr right) {
  if (!left) return right;
  if (!right) return left;
  return dd::make_uniq<dd::ConjunctionExpression>(type, std::move(left), std::move(right));
}

dd::identifier_map_t<dd::BoundParameterData>& StatementParameters(ClientContext& context) {
  static dd::identifier_map_t<dd::BoundParameterData> none;
  Environment* environment = FindSessionState<Environment>(context);
  return environment != nullptr ? environment->parameters : none;
}

}  // namespace

ParsedExpr Column(const std::string& name) {
  return dd::make_uniq<dd::ColumnRefExpression>(Identifier(name));
}

ParsedExpr Constant(const Value& value) { return dd::ConstantExpression::FromValue(value); }

ParsedExpr Star() { return dd::make_uniq<dd::StarExpression>(); }

ParsedExpr Call(const std::string& function, ParsedExprs arguments) {
  // The name is qualified so that a session's macro cannot shadow the function.
  const dd::QualifiedName name(Identifier::SystemCatalog(), Identifier::DefaultSchema(),
                               Identifier(function));
  return dd::make_uniq<dd::FunctionExpression>(name, std::move(arguments));
}

ParsedExpr FieldAt(ParsedExpr structure, size_t position) {
  return Call("struct_extract_at",
              ListOf(std::move(structure), Constant(Value::BIGINT(position + 1))));
}

ParsedExpr Named(ParsedExpr expr, const std::string& alias) {
  expr->SetAlias(Identifier(alias));
  return expr;
}

ParsedExpr And(ParsedExpr left, ParsedExpr right) {
  return Conjoin(dd::ExpressionType::CONJUNCTION_AND, std::move(left), std::move(right));
}

ParsedExpr Or(ParsedExpr left, ParsedExpr right) {
  return Conjoin(dd::ExpressionType::CONJUNCTION_OR, std::move(left), std::move(right));
}

ParsedExprs Exprs(ClientContext& context, const std::string& sql) {
  return dd::Parser(context).ParseExpressionList(sql);
}

ParsedExpr Expr(ClientContext& context, const std::string& sql) {
  return std::move(Exprs(context, sql).front());
}

dd::unique_ptr<dd::SelectNode> Select(ParsedExprs list, TableRefPtr from, ParsedExpr where) {
  auto select = dd::make_uniq<dd::SelectNode>();
  select->select_list = std::move(list);
  select->from_table = from ? std::move(from) : TableRefPtr(dd::make_uniq<dd::EmptyTableRef>());
  select->where_clause = std::move(where);
  return select;
}

QueryNodePtr SelectFrom(ClientContext& context, const std::string& sql, TableRefPtr from) {
  QueryNodePtr query = dd::Parser(context).ParseSelectNode(sql);
  query->Cast<dd::SelectNode>().from_table = std::move(from);
  return query;
}

void AddMaterialized(dd::QueryNode& query, const std::string& name, QueryNodePtr rows) {
  auto info = dd::make_uniq<dd::CommonTableExpressionInfo>();
  info->query_node = std::move(rows);
  info->materialized = dd::CTEMaterialize::CTE_MATERIALIZE_ALWAYS;
  query.cte_map.map[Identifier(name)] = std::move(info);
}

QueryNodePtr UnionAll(dd::vector<QueryNodePtr> queries) {
  if (queries.size() == 1) return std::move(queries.front());
  auto node = dd::make_uniq<dd::SetOperationNode>();
  node->setop_type = dd::SetOperationType::UNION;
  node->setop_all = true;
  node->children = std::move(queries);
  return node;
}

TableRefPtr Subquery(QueryNodePtr query, const std::string& alias) {
  return dd::make_uniq<dd::SubqueryRef>(Statement(std::move(query)), Identifier(alias));
}

TableRefPtr Join(TableRefPtr left, dd::JoinType type, TableRefPtr right, ParsedExpr condition) {
  auto join =
      dd::make_uniq<dd::JoinRef>(condition ? dd::JoinRefType::REGULAR : dd::JoinRefType::CROSS);
  join->left = std::move(left);
  join->right = std::move(right);
  join->type = type;
  join->condition = std::move(condition);
  return join;
}

dd::unique_ptr<dd::SelectStatement> Statement(QueryNodePtr query) {
  auto statement = dd::make_uniq<dd::SelectStatement>();
  statement->node = std::move(query);
  return statement;
}

QueryNodePtr Rows(const std::vector<std::string>& names, const Types& types,
                  const std::vector<dd::vector<Value>>& rows) {
  dd::Allocator& allocator = dd::Allocator::DefaultAllocator();
  auto collection = dd::make_uniq<dd::ColumnDataCollection>(allocator, types);
  DataChunk chunk;
  chunk.Initialize(allocator, types);
  for (const dd::vector<Value>& row : rows) {
    chunk.Reset();
    for (size_t i = 0; i < row.size(); ++i) chunk.data[i].Append(row[i]);
    chunk.CheckCardinality(1);
    collection->Append(chunk);
  }
  auto ref = dd::make_uniq<dd::ColumnDataRef>(
      std::move(collection), dd::StringsToIdentifiers({names.begin(), names.end()}));
  ref->alias = "rows";
  return Select(ListOf(Star()), std::move(ref));
}

TableRefPtr FunctionRef(const std::string& function, dd::shared_ptr<dd::TableFunctionInfo> info,
                        const std::string& alias) {
  auto ref = dd::make_uniq<dd::TableFunctionRef>();
  ref->function = Call(function, {});
  ref->bind_info = std::move(info);
  ref->alias = Identifier(alias);
  return ref;
}

BoundExpr Plus(BoundExpr left, BoundExpr right) {
  const dd::ScalarFunction add("+", {LogicalType::BIGINT, LogicalType::BIGINT}, LogicalType::BIGINT,
                               [](DataChunk& input, dd::ExpressionState&, Vector& sum) {
                                 dd::BinaryExecutor::Execute<int64_t, int64_t, int64_t>(
                                     input.data[0], input.data[1], sum, [](int64_t a, int64_t b) {
                                       return static_cast<int64_t>(static_cast<uint64_t>(a) + b);
                                     });
                               });
  dd::vector<BoundExpr> arguments;
  arguments.push_back(std::move(left));
  arguments.push_back(std::move(right));
  return dd::make_uniq<dd::BoundFunctionExpression>(dd::BoundScalarFunction(add),
                                                    std::move(arguments), nullptr);
}

void ForbidSerializing(dd::BaseTableFunction& function) {
  function.serialize = [](dd::Serializer&, dd::optional_ptr<dd::FunctionData>,
                          const dd::BoundTableFunction&) {
    throw dd::NotImplementedException("This plan cannot be serialized");
  };
  function.deserialize = [](dd::Deserializer&,
                            dd::BoundTableFunction&) -> dd::unique_ptr<dd::FunctionData> {
    throw dd::NotImplementedException("This plan cannot be serialized");
  };
  function.verify_serialization = false;
}

void InTransaction(ClientContext& context, const std::function<void()>& body) {
  context.HasActiveTransaction() ? body() : context.RunFunctionInTransaction(body);
}

Value Evaluate(ClientContext& context, ParsedExpr expr) {
  // A query started within a running statement would deadlock, so evaluate the expression directly.
  if (context.transaction.HasActiveTransaction()) {
    const auto binder = dd::Binder::CreateBinder(context);
    dd::BoundParameterMap parameters(StatementParameters(context));
    binder->SetParameters(parameters);
    return dd::ExpressionExecutor::EvaluateScalar(
        context, *dd::ConstantBinder(*binder, context, "A constant").Bind(expr), true);
  }
  const auto rows = Run(context, Statement(Select(ListOf(std::move(expr)), nullptr)))->Fetch();
  if (!rows || rows->size() != 1)
    Fail(sqlstate::kCardinality, "The expression must give exactly one value");
  return rows->GetValue(0, 0);
}

dd::QueryParameters ParametersFor(ClientContext& context, dd::SQLStatement& statement) {
  auto& given = StatementParameters(context);
  dd::QueryParameters parameters;
  const bool takes_them =
      statement.type == dd::StatementType::SELECT_STATEMENT || !statement.named_param_map.empty();
  if (given.empty() || !takes_them) return parameters;
  for (const auto& [name, value] : given)
    statement.named_param_map.emplace(name, statement.named_param_map.size() + 1);
  parameters.statement_args = given;
  return parameters;
}

dd::unique_ptr<dd::QueryResult> Run(ClientContext& context,
                                    dd::unique_ptr<dd::SQLStatement> statement) {
  const dd::QueryParameters parameters = ParametersFor(context, *statement);
  auto result = context.Submit(std::move(statement), parameters);
  result->ThrowIfError();
  result->Materialize();
  // DuckDB's own loop spins while other threads have the query's tasks, and so takes a core from
  // any other work, such as a compaction. A short spin still lets a small query end promptly.
  constexpr int kMaxSpins = 1'000;
  int spins = 0;
  for (auto state = result->ExecuteTask(); !dd::IsTerminal(state); state = result->ExecuteTask()) {
    spins = state == dd::QueryResultState::NOT_READY ? 0 : spins + 1;
    if (spins > kMaxSpins) std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  result->ThrowIfError();
  return result;
}

}  // namespace tarn::duck
