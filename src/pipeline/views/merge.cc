#include "pipeline/views/merge.h"

#include <duckdb/function/builtin_function_lookup.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "base/text.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "pipeline/views/rewrites.h"
#include "pipeline/views/view_plan.h"

namespace tarn::pipeline {
namespace {

enum class AggregateKind : uint8_t { kCountOfRows, kCount, kSum, kAverage, kOther };

AggregateKind KindOfAggregate(const dd::Expression& expr) {
  const auto& call = expr.Cast<dd::BoundAggregateExpression>();
  const Identifier& name = call.Function().GetName();
  const LogicalType& result = call.GetReturnType();
  if (call.IsDistinct()) return AggregateKind::kOther;
  if ((name == "count_star" || name == "count") && result == LogicalType::BIGINT)
    return name == "count" || call.GetFilter() ? AggregateKind::kCount
                                               : AggregateKind::kCountOfRows;
  if (call.GetChildren().size() != 1) return AggregateKind::kOther;
  const LogicalType& argument = call.GetChildren()[0]->GetReturnType();
  if (argument.id() != LogicalTypeId::DECIMAL &&
      (!argument.IsIntegral() || argument == LogicalType::UHUGEINT))
    return AggregateKind::kOther;
  if (name == "sum" && result.InternalType() == dd::PhysicalType::INT128)
    return AggregateKind::kSum;
  return (name == "avg" || name == "mean") && result == LogicalType::DOUBLE
             ? AggregateKind::kAverage
             : AggregateKind::kOther;
}

dd::LogicalAggregate& AggregateOf(const BoundView& view) {
  return view.origins[view.roots[0]].op->Cast<dd::LogicalAggregate>();
}

// Calls the aggregate function `name` on the arguments and the FILTER of `like`, which may be null.
BoundExpr CallAggregate(ClientContext& context, const char* name, const dd::Expression* like) {
  duck::BoundExprs arguments;
  BoundExpr filter;
  if (like != nullptr) {
    const auto& call = like->Cast<dd::BoundAggregateExpression>();
    arguments = duck::CopyAll(call.GetChildren());
    if (call.GetFilter()) filter = call.GetFilter()->Copy();
  }
  Types types;
  for (const BoundExpr& argument : arguments) types.push_back(argument->GetReturnType());
  return dd::FunctionBinder(context).BindAggregateFunction(
      dd::GetBuiltinAggregateFunction(context, name, types), std::move(arguments),
      std::move(filter), dd::AggregateType::NON_DISTINCT);
}

BoundExpr CastTo(ClientContext& context, BoundExpr value, const LogicalType& type) {
  return dd::BoundCastExpression::AddCastToType(context, std::move(value), type);
}

// DuckDB's optimiser turns some averages into a sum divided by a count, which rounds otherwise than
// its avg does. This tells which it would turn in the view's own query.
bool IsDivided(ClientContext& context, const dd::Expression& average,
               std::span<const BoundExpr> calls, bool has_groups) {
  const auto& call = average.Cast<dd::BoundAggregateExpression>();
  if (call.Function().GetName() != "avg" || call.GetFilter()) return false;
  return !has_groups || std::ranges::any_of(calls, [&](const BoundExpr& other) {
    return other->Equals(*CallAggregate(context, "sum", &average)) ||
           other->Equals(*CallAggregate(context, "count", &average));
  });
}

// Rounds once, as DuckDB's avg does.
BoundExpr ExactAverage(duck::BoundExprs sum_and_count) {
  const LogicalType& type = sum_and_count[0]->GetReturnType();
  const double scale = dd::Hugeint::Cast<double>(
      dd::Hugeint::POWERS_OF_TEN[type == LogicalType::HUGEINT ? 0
                                                              : dd::DecimalType::GetScale(type)]);
  return duck::CallNative(
      "average", LogicalType::DOUBLE, std::move(sum_and_count),
      [scale](const DataChunk& totals, Vector& result) {
        const auto counts = totals.data[1].Values<int64_t>();
        for (const auto& sum : totals.data[0].Values<dd::hugeint_t>()) {
          const auto count = static_cast<long double>(counts[sum.GetIndex()].GetValue());
          FlatVector::GetDataMutable<double>(result)[sum.GetIndex()] =
              static_cast<double>(dd::Hugeint::Cast<long double>(sum.GetValue()) / (count * scale));
        }
      });
}

// The results of a view's aggregates, and its new totals, from the sums of the totals' parts.
class MergedGroup {
 public:
  MergedGroup(ClientContext& context, const dd::LogicalAggregate& aggregate,
              std::span<const BoundExpr> sums)
      : context_(context), sums_(sums) {
    const BoundExpr rows = TakeCount();
    for (const BoundExpr& call : aggregate.expressions) {
      const AggregateKind kind = KindOfAggregate(*call);
      BoundExpr count = kind == AggregateKind::kCountOfRows ? rows->Copy() : TakeCount();
      if (kind == AggregateKind::kCountOfRows || kind == AggregateKind::kCount) {
        results.push_back(std::move(count));
        continue;
      }
      BoundExpr value = TakeSum(CallAggregate(context, "sum", call.get())->GetReturnType());
      if (kind == AggregateKind::kAverage) {
        value =
            Average(std::move(value), count->Copy(),
                    IsDivided(context, *call, aggregate.expressions, !aggregate.groups.empty()));
      }
      results.push_back(dd::make_uniq<dd::BoundCaseExpression>(
          dd::BoundComparisonExpression::Create(dd::ExpressionType::COMPARE_GREATERTHAN,
                                                std::move(count),
                                                duck::BoundConstant(Value::BIGINT(0))),
          std::move(value), duck::BoundConstant(Value(call->GetReturnType()))));
    }
  }

  duck::BoundExprs results;
  duck::BoundExprs totals;

 private:
  BoundExpr TakeCount() {
    totals.push_back(CastTo(context_, sums_[totals.size()]->Copy(), LogicalType::BIGINT));
    return totals.back()->Copy();
  }

  BoundExpr TakeSum(const LogicalType& type) {
    BoundExpr sum = JoinParts(sums_[totals.size()]->Copy(), sums_[totals.size() + 1]->Copy(), type);
    std::ranges::move(PartsOf({&sum, 1}), std::back_inserter(totals));
    return sum;
  }

  BoundExpr Average(BoundExpr sum, BoundExpr count, bool is_divided) const {
    duck::BoundExprs operands;
    operands.push_back(std::move(sum));
    operands.push_back(std::move(count));
    if (!is_divided) return ExactAverage(std::move(operands));
    for (BoundExpr& operand : operands)
      operand = CastTo(context_, std::move(operand), LogicalType::DOUBLE);
    return dd::BindBuiltinScalarExpression(context_, "/", std::move(operands));
  }

  ClientContext& context_;
  std::span<const BoundExpr> sums_;
};

// Puts `merged` in the place of the view's aggregate. Its columns are the key's parts, the sums of
// the totals' parts, and the group's values.
void ReplaceAggregate(dd::Binder& binder, BoundView& view, duck::Relation merged,
                      size_t key_parts) {
  const dd::LogicalAggregate& aggregate = AggregateOf(view);
  const std::span<const BoundExpr> columns = merged.columns;
  MergedGroup group(binder.context, aggregate, columns.subspan(key_parts));
  const auto values = columns.last(aggregate.groups.size());
  dd::LogicalOperator* parent = view.relation.plan.get();
  while (parent->children[0].get() != &aggregate) parent = parent->children[0].get();
  for (BoundExpr& expr : parent->expressions) {
    dd::ExpressionIterator::VisitExpressionMutable<dd::BoundColumnRefExpression>(
        expr, [&](const dd::BoundColumnRefExpression& column, BoundExpr& place) {
          const auto [table, position] = column.Binding();
          place = CastTo(
              binder.context,
              (table == aggregate.group_index ? values[position] : group.results[position])->Copy(),
              column.GetReturnType());
        });
  }
  view.origins[view.roots[0]].op = merged.plan.get();
  parent->children[0] = std::move(merged.plan);
  std::vector<duck::BoundExprs> stored;
  stored.push_back(duck::CopyAll(columns.first(key_parts)));
  std::ranges::move(group.totals, std::back_inserter(stored[0]));
  AddPrivateColumns(binder, view, std::move(stored));
}

// Adds an item for each number from `first` up to `end`, with that number between the two texts.
void AddEach(std::vector<std::string>& list, size_t first, size_t end, std::string_view before,
             std::string_view after = "") {
  for (size_t i = first; i < end; ++i) list.push_back(Format("{}{}{}", before, i, after));
}

}  // namespace

bool CanMerge(const dd::LogicalAggregate& aggregate) {
  return aggregate.grouping_sets.size() <= 1 && aggregate.grouping_functions.empty() &&
         std::ranges::all_of(
             aggregate.groups,
             [](const auto& group) { return HasExactParts(group->GetReturnType()); }) &&
         std::ranges::none_of(aggregate.expressions, [](const BoundExpr& call) {
           return KindOfAggregate(*call) == AggregateKind::kOther;
         });
}

duck::BoundExprs AddTotals(ClientContext& context, BoundView& view) {
  dd::LogicalAggregate& aggregate = AggregateOf(view);
  duck::BoundExprs& calls = aggregate.expressions;
  const auto add = [&](BoundExpr call) {
    const LogicalType type = calls.emplace_back(std::move(call))->GetReturnType();
    return duck::BoundColumn(type, aggregate.aggregate_index, calls.size() - 1);
  };
  const size_t own = calls.size();
  duck::BoundExprs totals;
  totals.push_back(add(CallAggregate(context, "count_star", nullptr)));
  for (size_t i = 0; i < own; ++i) {
    const AggregateKind kind = KindOfAggregate(*calls[i]);
    if (kind == AggregateKind::kCount)
      totals.push_back(duck::BoundColumn(LogicalType::BIGINT, aggregate.aggregate_index, i));
    if (kind != AggregateKind::kSum && kind != AggregateKind::kAverage) continue;
    // Under its other name, an average is not turned into a division for the sake of its totals.
    if (kind == AggregateKind::kAverage &&
        !IsDivided(context, *calls[i], std::span(calls).first(own), !aggregate.groups.empty()))
      calls[i]->Cast<dd::BoundAggregateExpression>().FunctionMutable().SetName("mean");
    totals.push_back(add(CallAggregate(context, "count", calls[i].get())));
    BoundExpr sum = add(CallAggregate(context, "sum", calls[i].get()));
    const LogicalType type = sum->GetReturnType();
    const BoundExpr total =
        duck::BoundCoalesce(std::move(sum), duck::BoundConstant(Value::Numeric(type, 0)));
    std::ranges::move(PartsOf({&total, 1}), std::back_inserter(totals));
  }
  return totals;
}

Merge::Merge(ClientContext& context, const ViewPlan& plan, std::span<const InputChange> changes)
    : context_(context),
      plan_(plan),
      changes_(changes),
      groups_(context),
      group_parts_(CountParts(AggregateOf(plan.view()).groups)) {
  dd::vector<QueryNodePtr> terms;
  for (size_t scan = 0; scan < changes.size(); ++scan) {
    if (!changes[scan].removed.empty()) terms.push_back(TotalsOfChange(scan, false));
    if (!changes[scan].added.empty()) terms.push_back(TotalsOfChange(scan, true));
  }
  Types types(plan.private_columns(), LogicalType::BIGINT);
  for (const BoundExpr& group : AggregateOf(plan.view()).groups)
    types.push_back(group->GetReturnType());
  totals_.emplace(dd::BufferManager::GetBufferManager(context), types);
  std::mutex mutex;
  duck::Drain(context, duck::UnionAll(std::move(terms)), [&](DataChunk& rows) {
    if (group_parts_ > 0) groups_.Add(std::span(rows.data).first(group_parts_));
    const std::scoped_lock lock(mutex);
    totals_->Append(rows);
  });
}

// The scans before `scan` read their new versions, and those after it their old ones. The terms of
// all the scans then add up to the difference between the new and the old result.
QueryNodePtr Merge::TotalsOfChange(size_t scan, bool is_added) const {
  return plan_.Query([=, this](dd::Binder&, BoundView& view) {
    ReadRows(context_, view.scans[scan], is_added ? changes_[scan].added : changes_[scan].removed);
    for (size_t later = scan + 1; later < changes_.size(); ++later)
      ReadVersion(context_, view.scans[later], changes_[later].from);
    KeepOnlyRowsFrom(*view.scans[scan].get, *view.relation.plan);

    duck::Relation term;
    duck::BoundExprs stored = std::move(PartsOfRoots(view)[0]);
    std::ranges::move(AddTotals(context_, view), std::back_inserter(stored));
    for (BoundExpr& part : stored) term.Add(std::move(part), Format("c{}", term.columns.size()));
    term.Add(duck::BoundConstant(Value::BIGINT(is_added ? 1 : -1)), "sign");
    for (size_t i = 0; BoundExpr& group : view.origins[view.roots[0]].key)
      term.Add(std::move(group), Format("g{}", i++));
    term.plan = std::move(view.relation.plan);
    while (term.plan.get() != &AggregateOf(view))
      term.plan = duck::OperatorPtr(std::move(term.plan->children[0]));
    return term;
  });
}

OldRows::Choice Merge::ChangedGroups() {
  OldRows::Choice choice{.visit = [this](std::span<const Vector> stored) {
    DataChunk rows;
    for (const Vector& column : stored) rows.data.push_back(Vector::Ref(column));
    for (const LogicalType& type : std::span(totals_->Types()).subspan(stored.size()))
      rows.data.emplace_back(Value(type), dd::count_t(stored[0].size()));
    rows.CheckCardinality(stored[0].size());
    totals_->Append(rows);
  }};
  if (group_parts_ > 0)
    choice.filter = [this](auto keys) { return groups_.Contains(keys.first(group_parts_), true); };
  return choice;
}

QueryNodePtr Merge::MergedTotals() {
  const size_t keys = plan_.key_columns();
  const size_t stored = plan_.private_columns() - 1;
  const size_t groups = AggregateOf(plan_.view()).groups.size();
  std::vector<std::string> names;
  AddEach(names, 0, stored, "c");
  names.emplace_back("sign");
  AddEach(names, 0, groups, "g");
  QueryNodePtr totals = duck::PlannedQuery([this, names](dd::Binder& binder) {
    duck::Relation rows{.plan = dd::make_uniq<dd::LogicalColumnDataGet>(binder.GenerateTableIndex(),
                                                                        totals_->Types(), *totals_),
                        .names = names};
    rows.columns = duck::ColumnsOf(*rows.plan);
    return rows;
  });

  std::vector<std::string> outputs;
  AddEach(outputs, 0, keys, "c");
  // A stored group that only shares its parts with a changed one would lack its values.
  static constexpr std::string_view kGrouping = R"(
      GROUP BY {} HAVING CASE WHEN count(sign) > 0 THEN sum(coalesce(sign, 1) * c{}) <> 0
                              ELSE error('Two groups have the same key') END)";
  // An aggregate of all rows keeps its one row when the last row is gone.
  const std::string grouping = groups == 0 ? "" : Format(kGrouping, Join(outputs, ", "), keys);
  AddEach(outputs, keys, stored, "sum(coalesce(sign, 1) * c", ")");
  AddEach(outputs, 0, groups, "any_value(g", ")");
  return duck::SelectFrom(context_, Format("SELECT {} {}", Join(outputs, ", "), grouping),
                          duck::Subquery(std::move(totals), "totals"));
}

QueryNodePtr Merge::NewRows() {
  const std::shared_ptr<const dd::QueryNode> merged = MergedTotals();
  return plan_.Query([this, merged](dd::Binder& binder, BoundView& bound) {
    ReplaceAggregate(binder, bound, duck::BindRelation(binder, *merged), plan_.key_columns());
    return std::move(bound.relation);
  });
}

}  // namespace tarn::pipeline
