#include "pipeline/views/bound_view.h"

#include <duckdb/planner/column_binding_map.hpp>
#include <duckdb/planner/operator/list.hpp>

#include "base/text.h"
#include "engine/scan/file_list.h"
#include "engine/scan/table_reader.h"
#include "pipeline/views/determinism.h"
#include "pipeline/views/join_keys.h"
#include "pipeline/views/merge.h"
#include "pipeline/views/signature.h"
#include "pipeline/views/view_inputs.h"

namespace tarn::pipeline {
namespace {

using dd::JoinType;
using Operator = dd::LogicalOperatorType;

[[noreturn]] void RefuseArbitrary() {
  throw NotIncremental(
      "The query joins or groups rows that depend on how ties fall, as with row_number() or "
      "first(). Give that part of the query a materialized view of its own.");
}

bool CanChange(const dd::LogicalOperator& plan) {
  return ChangingScan(plan) ||
         std::ranges::any_of(plan.children, [](const auto& child) { return CanChange(*child); });
}

// Whether two runs of a plan whose tables cannot change could still give different rows.
bool MayVary(const dd::LogicalOperator& plan) {
  bool reads_table = false;
  bool chooses = false;
  VisitOperators(plan, [&](const dd::LogicalOperator& op) {
    reads_table |= engine::FileListOf(op) != nullptr;
    chooses |= op.type == Operator::LOGICAL_LIMIT || op.type == Operator::LOGICAL_DISTINCT;
    for (const BoundExpr& expr : op.expressions)
      chooses |= OrderDependenceOf(*expr) != OrderDependence::kNone;
  });
  return reads_table && chooses;
}

bool HasRowIds(const table::Table& table) {
  return table.lineage().value_or(table::Lineage()).is_kept &&
         std::ranges::all_of(table::CurrentFiles(table, {}), [](const table::LiveFilePtr& file) {
           return file->first_row_id.has_value();
         });
}

BoundExpr ScanColumn(dd::LogicalGet& get, dd::column_t id) {
  const auto& ids = get.GetColumnIds();
  const size_t position =
      std::ranges::find(ids, id, &dd::ColumnIndex::GetPrimaryIndex) - ids.begin();
  if (position == ids.size()) get.AddColumnId(id);
  return duck::BoundColumn(get.GetColumnType(dd::ColumnIndex(id)), get.table_index, position);
}

// The positions of the groups that every grouping set has.
std::vector<size_t> CommonGroups(const dd::LogicalAggregate& aggregate) {
  std::vector<size_t> common;
  for (size_t i = 0; i < aggregate.groups.size(); ++i) {
    if (std::ranges::all_of(aggregate.grouping_sets, [&](const dd::GroupingSet& set) {
          return set.contains(dd::ProjectionIndex(i));
        }))
      common.push_back(i);
  }
  return common;
}

// The PARTITION BY expressions that every window has.
duck::BoundExprs CommonPartitions(const dd::LogicalOperator& windows) {
  const auto partitions = [](const BoundExpr& window) -> const duck::BoundExprs& {
    return window->Cast<dd::BoundWindowExpression>().Partitions();
  };
  duck::BoundExprs common = duck::CopyAll(partitions(windows.expressions[0]));
  for (const BoundExpr& window : windows.expressions) {
    std::erase_if(common, [&](const BoundExpr& key) {
      return std::ranges::none_of(partitions(window),
                                  [&](const BoundExpr& other) { return key->Equals(*other); });
    });
  }
  return common;
}

// Walks a plan from the bottom up, and fills in the view's scans and origins.
class OriginFinder {
 public:
  // What is known of one operator's rows.
  struct Rows {
    std::vector<size_t> origins;
    // Whether two runs on the same tables could give different rows. Such rows are right only if
    // all the rows of one key come from one run, so no other key may divide them.
    bool is_arbitrary = false;
  };

  OriginFinder(BoundView& view, bool may_merge) : view_(view) {
    dd::LogicalOperator* op = view.relation.plan.get();
    while (op->type == Operator::LOGICAL_PROJECTION || op->type == Operator::LOGICAL_ORDER_BY)
      op = op->children[0].get();
    if (may_merge) top_ = op;
  }

  Rows Visit(duck::OperatorPtr& plan) {
    if (!CanChange(*plan)) return {.is_arbitrary = MayVary(*plan)};
    switch (plan->type) {
      case Operator::LOGICAL_GET:
        return VisitScan(plan);
      case Operator::LOGICAL_PROJECTION:
        return VisitProjection(*plan);
      case Operator::LOGICAL_ORDER_BY:
        return Visit(plan->children[0]);
      case Operator::LOGICAL_FILTER:
      case Operator::LOGICAL_UNNEST: {
        Rows rows = Visit(plan->children[0]);
        rows.is_arbitrary |= UsesArbitrary(*plan);
        return rows;
      }
      case Operator::LOGICAL_UNION:
        return VisitUnion(*plan);
      case Operator::LOGICAL_AGGREGATE_AND_GROUP_BY:
        return VisitAggregate(plan->Cast<dd::LogicalAggregate>());
      case Operator::LOGICAL_DISTINCT:
        return VisitDistinct(plan->Cast<dd::LogicalDistinct>());
      case Operator::LOGICAL_WINDOW:
        return VisitWindow(*plan);
      case Operator::LOGICAL_CROSS_PRODUCT:
      case Operator::LOGICAL_ANY_JOIN:
      case Operator::LOGICAL_COMPARISON_JOIN:
      case Operator::LOGICAL_DEPENDENT_JOIN:
        return VisitJoin(*plan);
      default:
        throw NotIncremental(
            Format("The query has the operator {}.", dd::LogicalOperatorToString(plan->type)));
    }
  }

  // Gives a scan that is a root the key by which the view can find its rows.
  void AddKeyOfScan(ClientContext& context, size_t position) {
    Origin& origin = view_.origins[position];
    ViewScan& scan = view_.scans[origin.scan.value()];
    const table::TablePtr table = scan.spec->source.value().table;
    const std::vector<table::Field> columns = scan.spec->columns;
    const char* what = "primary key";
    if (HasRowIds(*table)) {
      scan.key = ViewScan::kRowId;
      what = "row id";
      origin.key.push_back(ScanColumn(*scan.get, engine::TableReader::RowIdColumn()));
    }
    for (size_t i = 0; scan.key == ViewScan::kValues && i < columns.size(); ++i) {
      if (std::ranges::count(table->schema().key_ids, columns[i].id) == 0) continue;
      origin.key.push_back(ScanColumn(*scan.get, i));
      view_.signature += DescribeColumns({&columns[i], 1});
    }
    if (origin.key.empty()) {
      scan.key = ViewScan::kPlace;
      what = "file and position";
      scan.Rebind(context, [](engine::ScanSpec& spec) { spec.has_places = true; });
      origin.key.push_back(ScanColumn(*scan.get, engine::TableReader::PlaceColumn()));
      view_.signature += table->location();
    }
    view_.signature += what;
    origin.key_name = Format("their {} in {}", what, table->name());
    origin.sides.push_back({.rows = scan_slots_[*origin.scan],
                            .key = duck::CopyAll(origin.key),
                            .causes = {position}});
  }

 private:
  size_t Add(Origin origin) {
    view_.origins.push_back(std::move(origin));
    return view_.origins.size() - 1;
  }

  bool UsesArbitrary(const dd::Expression& expr) const {
    bool uses = false;
    VisitColumns(expr, [&](const auto& column) { uses |= arbitrary_.contains(column.Binding()); });
    return uses;
  }

  bool UsesArbitrary(const dd::LogicalOperator& op) const {
    bool uses = false;
    VisitExpressions(op, [&](const dd::Expression& expr) { uses |= UsesArbitrary(expr); });
    return uses;
  }

  Rows VisitScan(duck::OperatorPtr& plan) {
    const engine::ScanSpecPtr spec = ChangingScan(*plan);
    if (!spec) throw NotIncremental("The query passes a table's rows to a table function.");
    view_.scans.push_back({.get = &plan->Cast<dd::LogicalGet>(), .spec = spec});
    scan_slots_.push_back(&plan);
    return {{Add({.op = plan.get(), .scan = view_.scans.size() - 1})}};
  }

  Rows VisitProjection(dd::LogicalOperator& projection) {
    Rows rows = Visit(projection.children[0]);
    const auto bindings = projection.GetColumnBindings();
    for (size_t i = 0; i < bindings.size(); ++i) {
      if (UsesArbitrary(*projection.expressions[i])) arbitrary_.insert(bindings[i]);
    }
    return rows;
  }

  Rows VisitUnion(dd::LogicalOperator& op) {
    if (!op.Cast<dd::LogicalSetOperation>().setop_all && &op != below_distinct_)
      throw NotIncremental("The query has a UNION that is not UNION ALL.");
    Rows all;
    const auto bindings = op.GetColumnBindings();
    for (duck::OperatorPtr& child : op.children) {
      const Rows rows = Visit(child);
      all.origins.insert(all.origins.end(), rows.origins.begin(), rows.origins.end());
      all.is_arbitrary |= rows.is_arbitrary;
      const auto own = child->GetColumnBindings();
      for (size_t i = 0; i < bindings.size(); ++i) {
        if (arbitrary_.contains(own[i])) arbitrary_.insert(bindings[i]);
      }
    }
    return all;
  }

  Origin::Side VisitSide(duck::OperatorPtr& input, duck::BoundExprs key) {
    Rows rows = Visit(input);
    if (rows.is_arbitrary ||
        std::ranges::any_of(key, [&](const BoundExpr& value) { return UsesArbitrary(*value); }))
      RefuseArbitrary();
    return {.rows = &input, .key = std::move(key), .causes = std::move(rows.origins)};
  }

  // For an operator whose input's columns are also its own.
  Rows VisitGrouping(dd::LogicalOperator& op, duck::BoundExprs key, const char* key_name) {
    Origin origin{.op = &op, .key = duck::CopyAll(key), .key_name = key_name};
    origin.sides.push_back(VisitSide(op.children[0], std::move(key)));
    return {.origins = {Add(std::move(origin))}, .is_arbitrary = UsesArbitrary(op)};
  }

  Rows VisitAggregate(dd::LogicalAggregate& aggregate) {
    Origin origin{.op = &aggregate, .key_name = "the GROUP BY columns"};
    duck::BoundExprs groups;
    for (const size_t i : CommonGroups(aggregate)) {
      groups.push_back(aggregate.groups[i]->Copy());
      origin.key.push_back(
          duck::BoundColumn(groups.back()->GetReturnType(), aggregate.group_index, i));
    }
    const Origin::Side& input =
        origin.sides.emplace_back(VisitSide(aggregate.children[0], std::move(groups)));
    const auto is_scan = [&](size_t cause) { return view_.origins[cause].scan.has_value(); };
    view_.merges =
        &aggregate == top_ && std::ranges::all_of(input.causes, is_scan) && CanMerge(aggregate);
    if (origin.key.empty() && !view_.merges) {
      throw NotIncremental(
          &aggregate == top_
              ? "The query has an aggregate of all rows, which cannot be merged with the changes."
              : "The query has a scalar subquery, or another aggregate of all rows.");
    }
    if (std::ranges::any_of(aggregate.groups, [&](const auto& key) { return UsesArbitrary(*key); }))
      RefuseArbitrary();
    Rows rows{{Add(std::move(origin))}};
    for (size_t i = 0; i < aggregate.expressions.size(); ++i) {
      const dd::Expression& call = *aggregate.expressions[i];
      rows.is_arbitrary |= OrderDependenceOf(call) == OrderDependence::kChoice;
      if (OrderDependenceOf(call) == OrderDependence::kRounding || UsesArbitrary(call))
        arbitrary_.emplace(aggregate.aggregate_index, dd::ProjectionIndex(i));
    }
    return rows;
  }

  Rows VisitDistinct(dd::LogicalDistinct& distinct) {
    below_distinct_ = distinct.children[0].get();
    Rows rows =
        VisitGrouping(distinct, duck::CopyAll(distinct.distinct_targets), "the DISTINCT columns");
    // Under a collation, any of the equal spellings may stand for the others.
    rows.is_arbitrary |=
        distinct.distinct_type == dd::DistinctType::DISTINCT_ON ||
        std::ranges::any_of(distinct.distinct_targets, [](const auto& target) {
          return target->GetExpressionType() != dd::ExpressionType::BOUND_COLUMN_REF;
        });
    return rows;
  }

  Rows VisitWindow(dd::LogicalOperator& windows) {
    duck::BoundExprs key = CommonPartitions(windows);
    if (key.empty())
      throw NotIncremental("The query has windows that share no PARTITION BY column.");
    Rows rows = VisitGrouping(windows, std::move(key), "the PARTITION BY columns");
    rows.is_arbitrary |= std::ranges::any_of(windows.expressions, [](const BoundExpr& call) {
      return OrderDependenceOf(*call) != OrderDependence::kNone;
    });
    return rows;
  }

  Rows VisitJoin(dd::LogicalOperator& join) {
    const bool is_product = join.type == Operator::LOGICAL_CROSS_PRODUCT;
    const JoinType type = is_product ? JoinType::INNER : join.Cast<dd::LogicalJoin>().join_type;
    if (!CanChange(*join.children[1]) && std::ranges::count(kJoinsByLeftRow, type) > 0) {
      if (MayVary(*join.children[1])) RefuseArbitrary();
      Rows rows = Visit(join.children[0]);
      rows.is_arbitrary |= UsesArbitraryOfLeft(join);
      return rows;
    }
    view_.has_join = true;
    Rows rows = type == JoinType::INNER && join.type != Operator::LOGICAL_DEPENDENT_JOIN
                    ? VisitInnerJoin(join)
                    : VisitKeyedJoin(join.Cast<dd::LogicalJoin>());
    if (UsesArbitrary(join)) RefuseArbitrary();
    return rows;
  }

  // The right side of a lateral join may use the left side's columns anywhere.
  bool UsesArbitraryOfLeft(const dd::LogicalOperator& join) const {
    bool uses = UsesArbitrary(join);
    VisitOperators(*join.children[1], [&](const auto& op) { uses |= UsesArbitrary(op); });
    return uses;
  }

  Rows VisitInnerJoin(dd::LogicalOperator& join) {
    Rows rows;
    for (duck::OperatorPtr& child : join.children)
      std::ranges::copy(VisitSide(child, {}).causes, std::back_inserter(rows.origins));
    return rows;
  }

  // A change on the right can alter what becomes of any left row that has the same join key.
  Rows VisitKeyedJoin(dd::LogicalJoin& join) {
    JoinKeys keys = FindJoinKeys(join, *view_.relation.plan);
    Origin origin{.op = &join, .key = std::move(keys.joined), .key_name = "a join's columns"};
    Rows rows;
    Origin::Side& left =
        origin.sides.emplace_back(VisitSide(join.children[0], std::move(keys.left)));
    if (join.join_type != JoinType::OUTER) rows.origins = std::exchange(left.causes, {});
    origin.sides.push_back(VisitSide(*keys.right_rows, std::move(keys.right)));
    if (join.type == Operator::LOGICAL_DEPENDENT_JOIN && UsesArbitraryOfLeft(join))
      RefuseArbitrary();
    rows.origins.push_back(Add(std::move(origin)));
    return rows;
  }

  // The joins whose result is the sum of their results for each left row.
  static constexpr std::array kJoinsByLeftRow = {JoinType::INNER, JoinType::LEFT, JoinType::SEMI,
                                                 JoinType::ANTI,  JoinType::MARK, JoinType::SINGLE};

  BoundView& view_;
  const dd::LogicalOperator* top_ = nullptr;  // The operator that may be merged.
  const dd::LogicalOperator* below_distinct_ = nullptr;
  std::vector<duck::OperatorPtr*> scan_slots_;
  dd::column_binding_set_t arbitrary_;  // The columns that two runs may round differently.
};

}  // namespace

void ViewScan::Rebind(ClientContext& context,
                      const std::function<void(engine::ScanSpec&)>& change) {
  spec = dd::make_shared_ptr<engine::ScanSpec>(*spec);
  change(*spec);
  engine::BindScan(context, spec, get->bind_data);
  get->virtual_columns = get->bind_data->Cast<dd::MultiFileBindData>().virtual_columns;
}

BoundView::BoundView(dd::Binder& binder, const dd::QueryNode& query, bool may_merge) {
  InlinedQuery inlined = BindInlined(binder, query);
  relation = std::move(inlined.relation);
  signature = SignatureOf(*relation.plan);
  OriginFinder finder(*this, may_merge);
  const OriginFinder::Rows rows = finder.Visit(relation.plan);
  if (inlined.has_copies && rows.is_arbitrary) RefuseArbitrary();
  roots = rows.origins;
  if (roots.empty()) throw NotIncremental("The query reads no table that can change.");
  for (const size_t root : roots) {
    if (origins[root].scan) finder.AddKeyOfScan(binder.context, root);
  }
}

}  // namespace tarn::pipeline
