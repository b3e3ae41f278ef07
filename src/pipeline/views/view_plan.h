#pragma once

#include "pipeline/plan/graph.h"
#include "pipeline/views/bound_view.h"
#include "tarn/pipeline.h"

namespace tarn::pipeline {

// How a view can be refreshed incrementally. It holds for one statement, in which every binding of
// the query reads the same versions.
//
// The view's data files have private columns: the parts of each root's key, then any totals that a
// merge needs, and last a fingerprint of the row.
class ViewPlan {
 public:
  // Changes a new binding of the view's query, and returns a relation that is made from it.
  using Rewrite = std::function<duck::Relation(dd::Binder&, BoundView&)>;

  // `query` gives the view's rows. Throws NotIncremental.
  ViewPlan(ClientContext& context, const Dataset& dataset, QueryNodePtr query);

  // A binding that is only for reading.
  const BoundView& view() const { return *view_; }
  ViewRefresh Describe() const;
  // A text that changes whenever the private columns would get other values.
  std::string Signature() const;

  // The position among the private columns of a root's first key part. `root` is a position in
  // BoundView::roots, or their number for the position after the last key.
  size_t first_part(size_t root) const { return first_parts_[root]; }
  size_t key_columns() const { return first_parts_.back(); }
  size_t private_columns() const { return private_columns_; }

  // The plan must outlive the queries that these two return.
  QueryNodePtr Query(Rewrite rewrite) const;
  // All the view's rows, with the private columns other than the fingerprint.
  QueryNodePtr AllRows() const;

 private:
  QueryNodePtr query_;
  bool may_merge_;
  std::unique_ptr<BoundView> view_;
  std::vector<size_t> first_parts_ = {0};
  size_t private_columns_ = 0;
};

// For each of the view's roots, the parts of its key.
std::vector<duck::BoundExprs> PartsOfRoots(const BoundView& view);

}  // namespace tarn::pipeline
