#include "pipeline/views/determinism.h"

#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/planner/expression_iterator.hpp>

#include "base/error.h"
#include "base/text.h"
#include "engine/duck/types/exact_values.h"
#include "engine/spark/dialect.h"

namespace tarn::pipeline {
namespace {

bool IsUnstable(const dd::ScalarFunctionCatalogEntry& entry, const std::string& name) {
  // DuckDB marks error() as volatile only so that it is not folded. A variable's value is part of a
  // view's definition.
  if (name == "error" || name == "getvariable") return false;
  // DuckDB marks some of these as consistent.
  return name.starts_with("current_") ||
         IsAmong(name, {"age", "get_current_time", "get_current_timestamp", "getenv",
                        "in_search_path", "now", "stats", "today", "vector_type", "version"}) ||
         std::ranges::any_of(entry.functions.functions, [](const auto& overload) {
           return overload->GetStability() != dd::FunctionStability::CONSISTENT;
         });
}

OrderDependence OfAggregate(const Identifier& aggregate, std::span<const BoundExpr> arguments) {
  const std::string name = Lower(aggregate.GetIdentifierName());
  if (IsAmong(name, {"count", "count_star", "count_if", "countif", "min", "max", "bool_and",
                     "bool_or", "bit_and", "bit_or", "bit_xor", "median", "quantile",
                     "quantile_disc", "quantile_cont"}))
    return OrderDependence::kNone;
  if (IsAmong(name, {"sum", "avg", "mean"}))
    return duck::HasFloat(arguments[0]->GetReturnType()) ? OrderDependence::kRounding
                                                         : OrderDependence::kNone;
  return name.starts_with("stddev") || name.starts_with("var") || name.starts_with("covar") ||
                 name.starts_with("regr_") || IsAmong(name, {"corr", "favg", "fsum", "product"})
             ? OrderDependence::kRounding
             : OrderDependence::kChoice;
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

FunctionWatch::FunctionWatch(dd::Binder& binder, bool outlives_session) {
  binder.SetCatalogLookupCallback(
      [unstable = unstable_, outlives_session](dd::CatalogEntry& entry) {
        const std::string name = Lower(entry.name.GetIdentifierName());
        const bool is_function = entry.type == dd::CatalogType::SCALAR_FUNCTION_ENTRY;
        if (outlives_session &&
            ((entry.temporary && !entry.internal) || (is_function && name == "getvariable")))
          Fail(sqlstate::kBadView,
               "A materialized view cannot use {}, which belongs to one session", name);
        if (is_function && unstable->empty() &&
            IsUnstable(entry.Cast<dd::ScalarFunctionCatalogEntry>(), name))
          *unstable = name;
      });
}

bool MakesZonedTime(const dd::Expression& expr) {
  bool makes = expr.GetReturnType() == LogicalType::TIME_TZ;
  dd::ExpressionIterator::EnumerateChildren(
      expr, [&](const dd::Expression& child) { makes |= MakesZonedTime(child); });
  return makes;
}

OrderDependence OrderDependenceOf(const dd::Expression& call) {
  if (call.GetExpressionClass() == dd::ExpressionClass::BOUND_AGGREGATE) {
    const auto& aggregate = call.Cast<dd::BoundAggregateExpression>();
    return OfAggregate(aggregate.Function().GetName(), aggregate.GetChildren());
  }
  if (call.GetExpressionClass() != dd::ExpressionClass::BOUND_WINDOW) return OrderDependence::kNone;
  const auto& window = call.Cast<dd::BoundWindowExpression>();
  if (const auto& aggregate = window.AggregateFunction())
    return FramesPeers(window) ? OfAggregate(aggregate->GetName(), window.GetChildren())
                               : OrderDependence::kChoice;
  return window.ArgOrders().empty() &&
                 IsAmong(window.WindowFunction()->GetName().GetIdentifierName(),
                         {"rank", "dense_rank", "rank_dense", "percent_rank", "cume_dist"})
             ? OrderDependence::kNone
             : OrderDependence::kChoice;
}

std::map<std::string, std::string> ResultSettings(ClientContext& context) {
  std::map<std::string, std::string> settings;
  for (const char* name :
       {"Calendar", "TimeZone", "default_collation", "default_null_order", "default_order",
        "dialect_compatibility_mode", "disable_timestamptz_casts", "error_on_division_by_zero",
        "ieee_floating_point_ops", "integer_division", "preserve_identifier_case",
        "regex_match_operator_semantics", "scalar_subquery_error_on_multiple_rows",
        "variant_max_depth"}) {
    if (Value value; context.TryGetCurrentSetting(name, value)) settings[name] = value.ToString();
  }
  // The views that were stored before there were dialects do not name theirs.
  if (const spark::Dialect dialect = spark::DialectOf(context); dialect != spark::Dialect::kTarn)
    settings[spark::kDialectSetting] = spark::NameOf(dialect);
  return settings;
}

}  // namespace tarn::pipeline
