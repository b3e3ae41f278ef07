// Rejects queries that compare, sort, group or hash variants. Equal variants can have different
// bytes, so DuckDB's comparison of blobs would give wrong results.

#include <duckdb/planner/expression/bound_lambda_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/list.hpp>
#include <duckdb/planner/planner_extension.hpp>

#include "base/text.h"
#include "engine/duck/errors.h"
#include "engine/duck/variant/vectors.h"
#include "engine/functions/registration.h"

namespace tarn::functions {
namespace {

using dd::ExpressionClass;
using Operator = dd::LogicalOperatorType;

// The aggregates that do not compare their first argument. All other aggregates are assumed to.
constexpr std::string_view kNonComparingAggregates[] = {
    "any_value", "arbitrary",    "arg_max", "arg_max_null",
    "arg_min",   "arg_min_null", "argmax",  "argmin",
    "array_agg", "count",        "first",   "last",
    "list",      "max_by",       "min_by",  "schema_of_variant_agg"};

// The scalar functions that compare or hash their arguments.
constexpr std::string_view kComparingFunctions[] = {"array_aggr",
                                                    "array_aggregate",
                                                    "array_contains",
                                                    "array_distinct",
                                                    "array_grade_up",
                                                    "array_has",
                                                    "array_has_all",
                                                    "array_has_any",
                                                    "array_indexof",
                                                    "array_intersect",
                                                    "array_position",
                                                    "array_reverse_sort",
                                                    "array_sort",
                                                    "array_unique",
                                                    "aggregate",
                                                    "contains",
                                                    "create_sort_key",
                                                    "grade_up",
                                                    "greatest",
                                                    "hash",
                                                    "least",
                                                    "list_aggr",
                                                    "list_aggregate",
                                                    "list_contains",
                                                    "list_distinct",
                                                    "list_grade_up",
                                                    "list_has",
                                                    "list_has_all",
                                                    "list_has_any",
                                                    "list_indexof",
                                                    "list_intersect",
                                                    "list_position",
                                                    "list_reverse_sort",
                                                    "list_sort",
                                                    "list_unique",
                                                    "map_contains_entry",
                                                    "map_contains_value",
                                                    "struct_contains",
                                                    "struct_has",
                                                    "struct_indexof",
                                                    "struct_position",
                                                    "&&",
                                                    "<@",
                                                    "@>"};

bool IsAmong(std::span<const std::string_view> names, const Identifier& name) {
  return std::ranges::count(names, Lower(name.GetIdentifierName())) > 0;
}

bool HasVariantKey(const LogicalType& type) {
  return dd::TypeVisitor::Contains(type, [](const LogicalType& part) {
    return part.id() == LogicalTypeId::MAP && duck::HasVariant(dd::MapType::KeyType(part));
  });
}

// DuckDB's JSON readers would mistake a value's text for the encoded bytes of a variant.
void CheckReader(const dd::LogicalGet& scan) {
  const std::string& name = scan.function.GetName().GetIdentifierName();
  if (!name.starts_with("read_") || name.find("json") == std::string::npos ||
      std::ranges::none_of(scan.returned_types, duck::HasVariant))
    return;
  Fail(sqlstate::kUnsupported,
       "{} cannot give a VARIANT. Read the column as JSON and cast it, or write FROM 'path' WITH "
       "('schema' = 'v VARIANT').",
       name);
}

class Checker {
 public:
  void Check(dd::LogicalOperator& plan) {
    for (const auto& child : plan.children) Check(*child);

    if (plan.type == Operator::LOGICAL_PROJECTION)
      projections_[plan.Cast<dd::LogicalProjection>().table_index] = &plan;
    CheckOperator(plan);
    dd::LogicalOperatorVisitor::EnumerateExpressions(plan,
                                                     [&](const BoundExpr* expr) { Check(**expr); });
  }

 private:
  // The name of `expr` for a message. An unnamed column reference takes the name of its source.
  std::string NameOf(const dd::Expression& expr) const {
    if (!expr.HasAlias() && expr.GetExpressionClass() == ExpressionClass::BOUND_COLUMN_REF) {
      const dd::ColumnBinding& binding = expr.Cast<dd::BoundColumnRefExpression>().Binding();
      const auto source = projections_.find(binding.table_index);
      if (source != projections_.end())
        return NameOf(*source->second->expressions[binding.column_index]);
    }
    return Excerpt(expr.GetName().GetIdentifierName());
  }

  void Refuse(std::string_view what, const dd::Expression& expr) const {
    if (!duck::HasVariant(expr.GetReturnType())) return;
    duck::FailAt(
        expr.GetQueryLocation(),
        Error(sqlstate::kUnsupported,
              Format("{} '{}' with type '{}' is not supported. Extract a typed value from it, as "
                     "in v:id::BIGINT or variant_get(v, '$.name', 'string').",
                     what, NameOf(expr), expr.GetReturnType().ToString())));
  }

  void Refuse(std::string_view what, std::span<const BoundExpr> exprs) const {
    for (const BoundExpr& expr : exprs) Refuse(what, *expr);
  }

  void Refuse(std::span<const dd::BoundOrderByNode> orders) const {
    for (const dd::BoundOrderByNode& order : orders) Refuse("ORDER BY", *order.expression);
  }

  void RefuseRows(std::string_view what, dd::LogicalOperator& rows) const {
    rows.ResolveOperatorTypes();
    const auto bindings = rows.GetColumnBindings();
    for (size_t i = 0; i < bindings.size(); ++i)
      Refuse(what, dd::BoundColumnRefExpression(rows.types[i], bindings[i]));
  }

  void CheckOperator(dd::LogicalOperator& plan) const {
    switch (plan.type) {
      case Operator::LOGICAL_GET:
        return CheckReader(plan.Cast<dd::LogicalGet>());
      case Operator::LOGICAL_AGGREGATE_AND_GROUP_BY:
        return Refuse("GROUP BY", plan.Cast<dd::LogicalAggregate>().groups);
      case Operator::LOGICAL_ORDER_BY:
        return Refuse(plan.Cast<dd::LogicalOrder>().orders);
      case Operator::LOGICAL_DISTINCT:
        // A UNION is bound as DISTINCT over UNION ALL.
        return Refuse(plan.children[0]->type == Operator::LOGICAL_UNION ? "UNION of" : "DISTINCT",
                      plan.Cast<dd::LogicalDistinct>().distinct_targets);
      case Operator::LOGICAL_UNION:
        if (!plan.Cast<dd::LogicalSetOperation>().setop_all)
          RefuseRows("UNION of", *plan.children[0]);
        return;
      case Operator::LOGICAL_INTERSECT:
        return RefuseRows("INTERSECT of", *plan.children[0]);
      case Operator::LOGICAL_EXCEPT:
        return RefuseRows("EXCEPT of", *plan.children[0]);
      case Operator::LOGICAL_RECURSIVE_CTE: {
        const auto& cte = plan.Cast<dd::LogicalRecursiveCTE>();
        if (!cte.union_all && cte.key_targets.empty()) RefuseRows("UNION of", *plan.children[0]);
        return Refuse("USING KEY", cte.key_targets);
      }
      case Operator::LOGICAL_COMPARISON_JOIN:
      case Operator::LOGICAL_ASOF_JOIN:
        for (const dd::JoinCondition& condition :
             plan.Cast<dd::LogicalComparisonJoin>().conditions) {
          if (condition.IsComparison()) Refuse("Comparing", condition.GetLHS());
        }
        return;
      default:
        return;
    }
  }

  void CheckAggregate(const Identifier& name, bool is_distinct,
                      std::span<const BoundExpr> arguments) const {
    if (is_distinct) Refuse("DISTINCT", arguments);
    const size_t carried = IsAmong(kNonComparingAggregates, name) && !arguments.empty() ? 1 : 0;
    Refuse(name.GetIdentifierName() + " of", arguments.subspan(carried));
  }

  void CheckCall(const dd::BoundFunctionExpression& call) const {
    const Identifier& name = call.Function().GetName();
    if (dd::BoundComparisonExpression::IsComparison(call) ||
        call.GetExpressionType() == dd::ExpressionType::COMPARE_BETWEEN) {
      Refuse("Comparing", call.GetChildren());
    }
    if (IsAmong(kComparingFunctions, name))
      Refuse(name.GetIdentifierName() + " of", call.GetChildren());
    if (HasVariantKey(call.GetReturnType())) Refuse("A key in", call);
  }

  void Check(const dd::Expression& expr) const {
    dd::ExpressionIterator::EnumerateChildren(expr,
                                              [&](const dd::Expression& child) { Check(child); });
    const dd::ExpressionType type = expr.GetExpressionType();
    if (expr.GetExpressionClass() == ExpressionClass::BOUND_FUNCTION) {
      CheckCall(expr.Cast<dd::BoundFunctionExpression>());
    } else if (expr.GetExpressionClass() == ExpressionClass::BOUND_LAMBDA) {
      Check(*expr.Cast<dd::BoundLambdaExpression>().LambdaExpr());
    } else if (type == dd::ExpressionType::COMPARE_IN ||
               type == dd::ExpressionType::COMPARE_NOT_IN) {
      Refuse("Comparing", expr.Cast<dd::BoundOperatorExpression>().GetChildren());
    } else if (expr.GetExpressionClass() == ExpressionClass::BOUND_AGGREGATE) {
      const auto& call = expr.Cast<dd::BoundAggregateExpression>();
      CheckAggregate(call.Function().GetName(), call.IsDistinct(), call.GetChildren());
      if (call.GetOrderBys()) Refuse(call.GetOrderBys()->orders);
    } else if (expr.GetExpressionClass() == ExpressionClass::BOUND_WINDOW) {
      const auto& window = expr.Cast<dd::BoundWindowExpression>();
      if (window.AggregateFunction())
        CheckAggregate(window.AggregateFunction()->GetName(), window.Distinct(),
                       window.GetChildren());
      Refuse("PARTITION BY", window.Partitions());
      Refuse(window.OrderBy());
      Refuse(window.ArgOrders());
    }
  }

  std::map<dd::TableIndex, const dd::LogicalOperator*> projections_;
};

}  // namespace

void RegisterRefusals(dd::DatabaseInstance& db) {
  dd::PlannerExtension extension;
  extension.post_bind_function = [](dd::PlannerExtensionInput&, dd::BoundStatement& statement) {
    if (statement.plan) Checker().Check(*statement.plan);
  };
  dd::PlannerExtension::Register(db.config, std::move(extension));
}

}  // namespace tarn::functions
