#pragma once

#include <deque>

#include "pipeline/views/input_changes.h"
#include "pipeline/views/key_set.h"
#include "pipeline/views/stored_rows.h"
#include "pipeline/views/view_plan.h"

namespace tarn::pipeline {

// Refreshes a view by key: finds the keys that the changes can affect, and runs the view's own
// query for those keys. The constructor's arguments must outlive the object.
class AffectedKeys {
 public:
  AffectedKeys(ClientContext& context, const ViewPlan& plan, std::span<const InputChange> changes);

  // Finds the keys. Those of the added rows are quick to find, so `check_so_far` is called once a
  // root has them, and may throw to give up.
  void Find(const std::function<void()>& check_so_far);
  // How many keys the roots have, together.
  size_t size() const;

  // Chooses the stored rows that have one of the keys found so far.
  OldRows::Choice AffectedRows(size_t max_rows) const;
  // The rows that now have one of the keys, as ViewPlan::AllRows gives them. There must be a key.
  QueryNodePtr NewRows() const;

 private:
  bool HasChanged(size_t origin, bool is_new) const;
  void AddKeys(size_t origin, bool is_new);
  QueryNodePtr KeysOfChange(size_t origin, size_t side, size_t cause, bool is_new) const;
  BoundExpr IsAffectedBefore(size_t end_root, std::span<const BoundExpr> stored) const;
  duck::Relation RowsOfRoot(dd::Binder& binder, BoundView& view, size_t root) const;

  ClientContext& context_;
  const ViewPlan& plan_;
  std::span<const InputChange> changes_;
  std::deque<KeySet> keys_;  // For each origin.
};

}  // namespace tarn::pipeline
