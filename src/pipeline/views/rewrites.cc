#include "pipeline/views/rewrites.h"

#include <duckdb/planner/operator/list.hpp>

namespace tarn::pipeline {
namespace {

bool LeadsTo(dd::LogicalOperator& plan, const dd::LogicalOperator& op) {
  if (&plan == &op) return true;
  const auto path = std::ranges::find_if(
      plan.children, [&](const duck::OperatorPtr& child) { return LeadsTo(*child, op); });
  if (path == plan.children.end()) return false;
  if (plan.type != dd::LogicalOperatorType::LOGICAL_UNION) return true;
  for (duck::OperatorPtr& child : plan.children) {
    if (&child != &*path) child = dd::make_uniq<dd::LogicalEmptyResult>(std::move(child));
  }
  return true;
}

// Passes values up from the operators at which they are given to the top of a plan.
class Carrier {
 public:
  using Values = std::map<size_t, BoundExpr>;  // By their position among the private columns.

  explicit Carrier(dd::Binder& binder) : binder_(binder) {}

  void Give(const dd::LogicalOperator& op, BoundExpr value) {
    given_[&op].emplace(count_++, std::move(value));
  }

  // Returns the values as expressions over `plan`.
  Values Carry(dd::LogicalOperator& plan) {
    if (plan.type == dd::LogicalOperatorType::LOGICAL_UNION)
      return CarryThrough(plan.Cast<dd::LogicalSetOperation>());
    Values values;
    for (const duck::OperatorPtr& child : plan.children) values.merge(Carry(*child));
    // Every other operator that can lie above a root shows all its input's columns.
    if (plan.type == dd::LogicalOperatorType::LOGICAL_PROJECTION) {
      for (auto& [position, value] : values) {
        plan.expressions.push_back(std::move(value));
        value =
            duck::BoundColumn(LogicalType::BIGINT, plan.Cast<dd::LogicalProjection>().table_index,
                              plan.expressions.size() - 1);
      }
    }
    values.merge(given_[&plan]);
    return values;
  }

 private:
  Values CarryThrough(dd::LogicalSetOperation& all) {
    const size_t width = all.column_count;
    std::vector<Values> of_branch;
    Values values;
    for (const duck::OperatorPtr& branch : all.children) {
      for (const auto& [position, value] : of_branch.emplace_back(Carry(*branch)))
        values[position] =
            duck::BoundColumn(LogicalType::BIGINT, all.table_index, all.column_count++);
    }
    if (values.empty()) return values;
    for (size_t i = 0; i < all.children.size(); ++i) {
      duck::BoundExprs columns = duck::ColumnsOf(*all.children[i]);
      columns.resize(width);
      for (size_t owner = 0; owner < of_branch.size(); ++owner) {
        for (auto& [position, value] : of_branch[owner])
          columns.push_back(owner == i ? std::move(value)
                                       : duck::BoundConstant(Value(LogicalType::BIGINT)));
      }
      all.children[i] = duck::Projected(std::move(all.children[i]), binder_.GenerateTableIndex(),
                                        std::move(columns));
    }
    return values;
  }

  dd::Binder& binder_;
  std::map<const dd::LogicalOperator*, Values> given_;
  size_t count_ = 0;
};

}  // namespace

void ReadVersion(ClientContext& context, ViewScan& scan, const table::Version* version) {
  scan.Rebind(context, [&](engine::ScanSpec& spec) { spec.source.value().version = version; });
}

void ReadRows(ClientContext& context, ViewScan& scan, std::span<const table::FileRows> rows) {
  scan.Rebind(context, [&](engine::ScanSpec& spec) {
    spec.source.reset();
    spec.files = engine::Untagged(rows);
  });
}

void Narrow(Origin& origin, const KeySet& keys) {
  for (const Origin::Side& side : origin.sides)
    *side.rows =
        duck::Filtered(std::move(*side.rows), keys.Contains(side.key, origin.scan.has_value()));
}

void KeepOnlyRowsFrom(const dd::LogicalOperator& op, dd::LogicalOperator& plan) {
  LeadsTo(plan, op);
}

void AddPrivateColumns(dd::Binder& binder, BoundView& view, std::vector<duck::BoundExprs> values) {
  Carrier carrier(binder);
  for (size_t i = 0; i < values.size(); ++i) {
    for (BoundExpr& value : values[i])
      carrier.Give(*view.origins[view.roots[i]].op, std::move(value));
  }
  for (auto& [position, value] : carrier.Carry(*view.relation.plan))
    view.relation.Add(std::move(value), Format("__tarn_value_{}", position));
}

}  // namespace tarn::pipeline
