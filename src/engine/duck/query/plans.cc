#include "engine/duck/query/plans.h"

#include <duckdb/planner/operator/logical_filter.hpp>

#include "engine/duck/query/query.h"

namespace tarn::duck {
namespace {

constexpr const char* kPlannedFunction = "tarn_planned";

struct PlanMaker final : dd::TableFunctionInfo {
  std::function<Relation(dd::Binder&)> make;
};

OperatorPtr BindPlanned(ClientContext&, dd::TableFunctionBindInput& input, dd::TableIndex index,
                        dd::vector<Identifier>& names) {
  Relation relation = InfoOf<PlanMaker>(input)->make(*input.binder);
  for (const std::string& name : relation.names) names.emplace_back(name);
  return Projected(std::move(relation.plan), index, std::move(relation.columns));
}

struct NativeCall final : dd::FunctionData {
  explicit NativeCall(std::shared_ptr<const NativeFunction> function)
      : function(std::move(function)) {}
  dd::unique_ptr<dd::FunctionData> Copy() const override {
    return dd::make_uniq<NativeCall>(function);
  }
  bool Equals(const dd::FunctionData& other) const override {
    return function == other.Cast<NativeCall>().function;
  }

  std::shared_ptr<const NativeFunction> function;
};

void RunNative(DataChunk& arguments, dd::ExpressionState& state, Vector& result) {
  result.SetVectorType(dd::VectorType::FLAT_VECTOR);
  const auto& call = state.expr.Cast<dd::BoundFunctionExpression>().BindInfo()->Cast<NativeCall>();
  (*call.function)(arguments, result);
  FlatVector::SetSize(result, arguments.size());
}

BoundExpr Conjunction(dd::ExpressionType type, BoundExpr left, BoundExpr right) {
  if (!left) return right;
  return dd::make_uniq<dd::BoundConjunctionExpression>(type, std::move(left), std::move(right));
}

}  // namespace

Relation BindRelation(dd::Binder& parent, const dd::QueryNode& query) {
  const auto binder = dd::Binder::CreateBinder(parent.context, &parent);
  binder->SetCanContainNulls(true);
  const QueryNodePtr copy = query.Copy();
  dd::BoundStatement bound = binder->Bind(*copy);
  const auto bindings = bound.plan->GetColumnBindings();
  Relation relation{.plan = std::move(bound.plan)};
  for (size_t i = 0; i < bound.types.size(); ++i) {
    relation.Add(
        dd::make_uniq<dd::BoundColumnRefExpression>(bound.names[i], bound.types[i], bindings[i]),
        bound.names[i].GetIdentifierName());
  }
  return relation;
}

QueryNodePtr PlannedQuery(std::function<Relation(dd::Binder&)> make) {
  auto info = dd::make_shared_ptr<PlanMaker>();
  info->make = std::move(make);
  return Select(ListOf(Star()), FunctionRef(kPlannedFunction, std::move(info), "planned"));
}

BoundExprs ColumnsOf(dd::LogicalOperator& plan) {
  plan.ResolveOperatorTypes();
  BoundExprs columns;
  for (const dd::ColumnBinding& binding : plan.GetColumnBindings())
    columns.push_back(
        dd::make_uniq<dd::BoundColumnRefExpression>(plan.types[columns.size()], binding));
  return columns;
}

BoundExprs CopyAll(std::span<const BoundExpr> exprs) {
  BoundExprs copies;
  for (const BoundExpr& expr : exprs) copies.push_back(expr->Copy());
  return copies;
}

BoundExpr BoundColumn(const LogicalType& type, dd::TableIndex table, size_t position) {
  return dd::make_uniq<dd::BoundColumnRefExpression>(
      type, dd::ColumnBinding(table, dd::ProjectionIndex(position)));
}

BoundExpr BoundConstant(const Value& value) {
  return dd::make_uniq<dd::BoundConstantExpression>(value);
}

BoundExpr BoundTest(dd::ExpressionType type, BoundExpr operand) {
  auto test = dd::make_uniq<dd::BoundOperatorExpression>(type, LogicalType::BOOLEAN);
  test->GetChildrenMutable().push_back(std::move(operand));
  return test;
}

BoundExpr BoundAnd(BoundExpr left, BoundExpr right) {
  return Conjunction(dd::ExpressionType::CONJUNCTION_AND, std::move(left), std::move(right));
}

BoundExpr BoundOr(BoundExpr left, BoundExpr right) {
  return Conjunction(dd::ExpressionType::CONJUNCTION_OR, std::move(left), std::move(right));
}

BoundExpr BoundCoalesce(BoundExpr first, BoundExpr second) {
  auto coalesce = dd::make_uniq<dd::BoundOperatorExpression>(dd::ExpressionType::OPERATOR_COALESCE,
                                                             first->GetReturnType());
  coalesce->GetChildrenMutable().push_back(std::move(first));
  coalesce->GetChildrenMutable().push_back(std::move(second));
  return coalesce;
}

BoundExpr CallNative(const std::string& name, const LogicalType& type, BoundExprs arguments,
                     NativeFunction function) {
  Types types;
  for (const BoundExpr& argument : arguments) types.push_back(argument->GetReturnType());
  dd::ScalarFunction native(Identifier(name), std::move(types), type, RunNative);
  native.SetNullHandling(dd::FunctionNullHandling::SPECIAL_HANDLING);
  // The optimiser would take two plans for equal if they were serialized without their code.
  native.SetSerializeCallback([](auto&, auto, const auto&) {
    throw dd::NotImplementedException("A call of native code cannot be serialized");
  });
  native.SetDeserializeCallback(
      [](auto&, auto&) -> dd::unique_ptr<dd::FunctionData> { return nullptr; });
  return dd::make_uniq<dd::BoundFunctionExpression>(
      dd::BoundScalarFunction(native), std::move(arguments),
      dd::make_uniq<NativeCall>(std::make_shared<NativeFunction>(std::move(function))));
}

OperatorPtr Filtered(OperatorPtr plan, BoundExpr condition) {
  auto filter = dd::make_uniq<dd::LogicalFilter>(std::move(condition));
  filter->children.push_back(std::move(plan));
  return filter;
}

OperatorPtr Projected(OperatorPtr plan, dd::TableIndex index, BoundExprs columns) {
  auto projection = dd::make_uniq<dd::LogicalProjection>(index, std::move(columns));
  projection->children.push_back(std::move(plan));
  return projection;
}

void RegisterPlannedQuery(dd::ExtensionLoader& loader) {
  dd::TableFunction function(kPlannedFunction, {}, nullptr);
  function.bind_operator = BindPlanned;
  loader.RegisterFunction(std::move(function));
}

}  // namespace tarn::duck
