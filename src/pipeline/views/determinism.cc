#include "pipeline/views/determinism.h"

#include <duckdb/planner/expression_iterator.hpp>

#include "base/text.h"
#include "engine/duck/types/exact_values.h"

namespace tarn::pipeline {
namespace {

bool IsUnstable(const dd::BoundFunctionExpression& call, const std::string& name) {
  // DuckDB marks error() as volatile only so that it is not folded.
  if (name == "error") return false;
  // DuckDB marks some of these as consistent.
  return call.Function().GetStability() != dd::FunctionStability::CONSISTENT ||
         name.starts_with("current_") || (name == "age" && call.GetChildren().size() == 1) ||
         IsAmong(name, {"get_current_time", "get_current_timestamp", "now", "today", "getenv",
                        "getvariable", "in_search_path", "stats", "vector_type", "version"});
}

bool IgnoresRowOrder(const Identifier& aggregate, std::span<const BoundExpr> arguments) {
  const std::string name = Lower(aggregate.GetIdentifierName());
  if (IsAmong(name, {"count", "count_star", "count_if", "countif", "min", "max", "bool_and",
                     "bool_or", "bit_and", "bit_or", "bit_xor", "median", "quantile",
                     "quantile_disc", "quantile_cont"}))
    return true;
  return IsAmong(name, {"sum", "avg", "mean"}) && !duck::HasFloat(arguments[0]->GetReturnType());
}

// Whether the window's frame takes in or leaves out tied rows together.
bool FramesPeers(const dd::BoundWindowExpression& window) {
  using dd::WindowBoundary;
  return std::ranges::none_of(std::array{window.WindowStart(), window.WindowEnd()},
                              [](WindowBoundary boundary) {
                                return boundary == WindowBoundary::CURRENT_ROW_ROWS ||
                                       boundary == WindowBoundary::EXPR_PRECEDING_ROWS ||
                                       boundary == WindowBoundary::EXPR_FOLLOWING_ROWS;
                              });
}

}  // namespace

std::optional<std::string> FindUnstableFunction(const dd::Expression& expr) {
  if (expr.GetExpressionClass() == dd::ExpressionClass::BOUND_LAMBDA)
    return FindUnstableFunction(*expr.Cast<dd::BoundLambdaExpression>().LambdaExpr());
  if (expr.GetExpressionClass() == dd::ExpressionClass::BOUND_FUNCTION) {
    const auto& call = expr.Cast<dd::BoundFunctionExpression>();
    const std::string name = Lower(call.Function().GetName().GetIdentifierName());
    if (IsUnstable(call, name)) return name + "()";
    // A time that has no date takes the offset that its zone has today.
    if (call.GetReturnType() == LogicalType::TIME_TZ) return "a TIME WITH TIME ZONE";
  }
  std::optional<std::string> found;
  dd::ExpressionIterator::EnumerateChildren(expr, [&](const dd::Expression& child) {
    if (!found) found = FindUnstableFunction(child);
  });
  return found;
}

bool DependsOnRowOrder(const dd::Expression& call) {
  if (call.GetExpressionClass() == dd::ExpressionClass::BOUND_AGGREGATE) {
    const auto& aggregate = call.Cast<dd::BoundAggregateExpression>();
    return !IgnoresRowOrder(aggregate.Function().GetName(), aggregate.GetChildren());
  }
  const auto& window = call.Cast<dd::BoundWindowExpression>();
  if (const auto& aggregate = window.AggregateFunction())
    return !FramesPeers(window) || !IgnoresRowOrder(aggregate->GetName(), window.GetChildren());
  return !window.ArgOrders().empty() ||
         !IsAmong(Lower(window.WindowFunction()->GetName().GetIdentifierName()),
                  {"rank", "dense_rank", "rank_dense", "percent_rank", "cume_dist"});
}

std::map<std::string, std::string> ResultSettings(ClientContext& context) {
  std::map<std::string, std::string> settings;
  for (const char* name :
       {"Calendar", "TimeZone", "default_collation", "default_null_order", "default_order",
        "error_on_division_by_zero", "ieee_floating_point_ops", "integer_division"}) {
    if (Value value; context.TryGetCurrentSetting(name, value)) settings[name] = value.ToString();
  }
  return settings;
}

}  // namespace tarn::pipeline
