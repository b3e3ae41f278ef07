#pragma once

#include "pipeline/views/input_changes.h"
#include "pipeline/views/key_set.h"
#include "pipeline/views/stored_rows.h"

namespace duckdb {
class LogicalAggregate;
}

// Refreshes a view of counts, sums and averages from the changed rows alone. The view stores each
// group's totals, which are its number of rows, and a count and a sum for each aggregate.
namespace tarn::pipeline {

class ViewPlan;

// Whether the groups can be told apart by their keys' parts, and taking a row back from each
// aggregate gives exactly what the aggregate was before. That is not so for a sum of floats.
bool CanMerge(const dd::LogicalAggregate& aggregate);

// Makes the aggregate of a view that merges compute its totals too. Returns the totals as BIGINT
// parts, over that aggregate.
duck::BoundExprs AddTotals(ClientContext& context, BoundView& view);

// One merge of a view's changes into its totals. The arguments must outlive the object.
class Merge {
 public:
  // Computes what the changes add to each group's totals.
  Merge(ClientContext& context, const ViewPlan& plan, std::span<const InputChange> changes);

  // Chooses the stored rows whose groups have changed. Reading them adds their totals to the merge.
  OldRows::Choice ChangedGroups();
  // The changed groups' rows, as ViewPlan::AllRows gives them, once their old rows have been read.
  QueryNodePtr NewRows();

 private:
  QueryNodePtr TotalsOfChange(size_t scan, bool is_added) const;
  QueryNodePtr MergedTotals();

  ClientContext& context_;
  const ViewPlan& plan_;
  std::span<const InputChange> changes_;
  KeySet groups_;
  size_t group_parts_;  // How many of the private columns are the parts of the group's values.
  // Rows of the private columns c0, c1, ..., a sign, and the group's values g0, g1, ... A stored
  // row has nulls for the sign and the values.
  std::optional<dd::ColumnDataCollection> totals_;
};

}  // namespace tarn::pipeline
