#include "pipeline/plan/stream_check.h"

#include <duckdb/planner/operator/logical_cte.hpp>
#include <duckdb/planner/operator/logical_cteref.hpp>
#include <duckdb/planner/operator/logical_join.hpp>
#include <duckdb/planner/operator/logical_set_operation.hpp>

#include "base/error.h"

namespace tarn::pipeline {
namespace {

using Type = dd::LogicalOperatorType;

void ListScans(const dd::LogicalOperator& plan, std::set<idx_t>& scans) {
  if (plan.type == Type::LOGICAL_GET) scans.insert(plan.Cast<dd::LogicalGet>().table_index.index);
  for (const auto& child : plan.children) ListScans(*child, scans);
}

[[noreturn]] void Refuse(const char* what) {
  Fail(
      sqlstate::kUnsupported,
      "A flow sees one batch at a time, so it cannot compute {}. Stream the rows into a table, and "
      "declare a MATERIALIZED VIEW on that.",
      what);
}

class Checker {
 public:
  Checker(const dd::LogicalOperator& plan, std::span<const idx_t> bind_indexes) {
    std::set<idx_t> scans;
    ListScans(plan, scans);
    for (const idx_t bind_index : bind_indexes) {
      if (const auto scan = scans.upper_bound(bind_index); scan != scans.end())
        streams_.insert(*scan);
    }
  }

  // Whether the rows of `plan` come from a stream.
  bool Streams(const dd::LogicalOperator& plan) {
    if (plan.type == Type::LOGICAL_CTE_REF)
      return streams_.contains(plan.Cast<dd::LogicalCTERef>().cte_index.index);
    if (plan.type == Type::LOGICAL_GET &&
        streams_.contains(plan.Cast<dd::LogicalGet>().table_index.index))
      return true;
    if (plan.type == Type::LOGICAL_MATERIALIZED_CTE) {
      if (Streams(*plan.children[0]))
        streams_.insert(plan.Cast<dd::LogicalCTE>().table_index.index);
      return Streams(*plan.children[1]);
    }
    std::vector<bool> sides;
    sides.reserve(plan.children.size());
    for (const auto& child : plan.children) sides.push_back(Streams(*child));
    if (std::ranges::count(sides, true) == 0) return false;
    Check(plan, sides);
    return true;
  }

 private:
  // `sides` says, for each child of `plan`, whether the child's rows come from a stream.
  static void Check(const dd::LogicalOperator& plan, const std::vector<bool>& sides) {
    switch (plan.type) {
      case Type::LOGICAL_PROJECTION:
      case Type::LOGICAL_FILTER:
      case Type::LOGICAL_UNNEST:
      case Type::LOGICAL_ORDER_BY:
      case Type::LOGICAL_GET:
        return;
      case Type::LOGICAL_UNION:
        if (!plan.Cast<dd::LogicalSetOperation>().setop_all) Refuse("DISTINCT rows of a stream");
        if (std::ranges::count(sides, false) > 0)
          Refuse("the union of a stream and other rows, which every batch would repeat");
        return;
      case Type::LOGICAL_CROSS_PRODUCT:
        return CheckJoin(dd::JoinType::INNER, sides);
      case Type::LOGICAL_ASOF_JOIN:
        if (sides[1]) Refuse("an ASOF join to a stream");
        [[fallthrough]];
      case Type::LOGICAL_COMPARISON_JOIN:
      case Type::LOGICAL_ANY_JOIN:
      case Type::LOGICAL_DEPENDENT_JOIN:
        return CheckJoin(plan.Cast<dd::LogicalJoin>().join_type, sides);
      case Type::LOGICAL_AGGREGATE_AND_GROUP_BY:
      case Type::LOGICAL_PIVOT:
        Refuse("an aggregate of a stream");
      case Type::LOGICAL_WINDOW:
        Refuse("a window function over a stream");
      case Type::LOGICAL_DISTINCT:
        Refuse("DISTINCT rows of a stream");
      default:
        Refuse("a LIMIT, sample, EXCEPT, INTERSECT or recursion over a stream");
    }
  }

  static void CheckJoin(dd::JoinType type, const std::vector<bool>& sides) {
    if (sides[0] && sides[1]) Refuse("a join of two streams");
    const bool keeps_right = type == dd::JoinType::RIGHT || type == dd::JoinType::RIGHT_SEMI ||
                             type == dd::JoinType::RIGHT_ANTI;
    if (type == dd::JoinType::OUTER || (type != dd::JoinType::INNER && sides[1] != keeps_right))
      Refuse("whether another table's row has a match in a stream");
  }

  std::set<idx_t> streams_;  // The table indexes of the scans and CTEs that give streamed rows.
};

}  // namespace

void CheckNeedsNoState(const dd::LogicalOperator& plan, std::span<const idx_t> bind_indexes) {
  if (Checker(plan, bind_indexes).Streams(plan)) return;
  Fail(sqlstate::kBadStatement,
       "The flow's rows do not come from its STREAM, so every batch would repeat them");
}

}  // namespace tarn::pipeline
