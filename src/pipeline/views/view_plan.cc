#include "pipeline/views/view_plan.h"

#include "engine/duck/query/query.h"
#include "pipeline/quality/expectation_filter.h"
#include "pipeline/views/determinism.h"
#include "pipeline/views/merge.h"
#include "pipeline/views/rewrites.h"
#include "pipeline/views/view_inputs.h"

namespace tarn::pipeline {
namespace {

// A row that an expectation has passed must not fail it later, since it is not checked again.
void CheckExpectations(dd::Binder& binder, const FunctionWatch& functions, const Dataset& dataset,
                       const dd::QueryNode& query) {
  if (ExpectsQuarantine(dataset))
    throw NotIncremental(
        "An expectation puts rows in quarantine, which each refresh starts afresh.");
  for (const sql::Expectation& expectation : dataset.declaration->expectations) {
    if (expectation.condition->HasSubquery())
      throw NotIncremental(Format("The expectation {} has a subquery.", expectation.name));
    QueryNodePtr checked = query.Copy();
    checked->Cast<dd::SelectNode>().select_list = duck::ListOf(expectation.condition->Copy());
    duck::BindRelation(binder, *checked);
    if (!functions.unstable().empty())
      throw NotIncremental(Format("The expectation {} uses {}(), whose result can change.",
                                  expectation.name, functions.unstable()));
  }
}

}  // namespace

ViewPlan::ViewPlan(ClientContext& context, const Dataset& dataset, QueryNodePtr query)
    : query_(std::move(query)),
      // A group that an expectation drops would lose its totals.
      may_merge_(std::ranges::count(dataset.declaration->expectations, sql::Expectation::kDrop,
                                    &sql::Expectation::action) == 0) {
  // A bound plan would show a metadata table as constant rows, and binding would read the files.
  for (const Read& read : dataset.flows.front().reads) {
    const sql::ResolvedRelation relation = ResolveRead(context, read);
    if (relation.files || relation.metadata_table || relation.duckdb_name)
      throw NotIncremental(Format("The query reads {}, which has no versions.", read.label));
  }
  if (dataset.flows.front().has_unknown_reads)
    throw NotIncremental("The query calls a table function.");
  std::optional<NotIncremental> refusal;
  duck::InTransaction(context, [&] {
    try {
      const auto binder = dd::Binder::CreateBinder(context);
      const FunctionWatch functions(*binder, dataset.flows.front().statement.has_value());
      view_ = std::make_unique<BoundView>(*binder, *query_, may_merge_);
      if (!functions.unstable().empty())
        throw NotIncremental(
            Format("The query uses {}(), whose result can change.", functions.unstable()));
      CheckExpectations(*binder, functions, dataset, *query_);
      if (view_->merges) private_columns_ = AddTotals(context, *view_).size();
    } catch (const NotIncremental& error) {
      refusal = error;
    }
  });
  if (refusal) throw NotIncremental(*refusal);
  for (const duck::BoundExprs& parts : PartsOfRoots(*view_))
    first_parts_.push_back(first_parts_.back() + parts.size());
  private_columns_ += key_columns() + 1;
}

ViewRefresh ViewPlan::Describe() const {
  if (view_->merges)
    return {.method = "merge", .reason = "The changes are added to each group's counts and sums."};
  std::vector<std::string> keys;
  for (const size_t root : view_->roots) {
    const std::string& key = view_->origins[root].key_name;
    if (std::ranges::count(keys, key) == 0) keys.push_back(key);
  }
  return {.method = "replace",
          .reason = Format("The affected rows are found by {}.", Join(keys, ", and by "))};
}

// Some key parts are DuckDB's hashes, which another release may compute otherwise.
std::string ViewPlan::Signature() const {
  return Format("{} {} {}", dd::DuckDB::SourceID(), private_columns_, view_->signature);
}

QueryNodePtr ViewPlan::Query(Rewrite rewrite) const {
  return duck::PlannedQuery([this, rewrite = std::move(rewrite)](dd::Binder& binder) {
    BoundView view(binder, *query_, may_merge_);
    return rewrite(binder, view);
  });
}

QueryNodePtr ViewPlan::AllRows() const {
  return Query([](dd::Binder& binder, BoundView& view) {
    std::vector<duck::BoundExprs> values = PartsOfRoots(view);
    if (view.merges)
      std::ranges::move(AddTotals(binder.context, view), std::back_inserter(values[0]));
    AddPrivateColumns(binder, view, std::move(values));
    return std::move(view.relation);
  });
}

std::vector<duck::BoundExprs> PartsOfRoots(const BoundView& view) {
  std::vector<duck::BoundExprs> parts;
  for (const size_t root : view.roots) {
    duck::BoundExprs key = duck::CopyAll(view.origins[root].key);
    // A merge must tell every group from every other, and a null has the parts of some number.
    for (const BoundExpr& value : view.origins[root].key) {
      const dd::PhysicalType type = value->GetReturnType().InternalType();
      if (view.merges && (type == dd::PhysicalType::INT64 || type == dd::PhysicalType::INT128))
        key.push_back(duck::BoundTest(dd::ExpressionType::OPERATOR_IS_NULL, value->Copy()));
    }
    parts.push_back(PartsOf(key));
  }
  return parts;
}

}  // namespace tarn::pipeline
