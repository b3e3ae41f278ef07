#pragma once

#include "pipeline/views/input_changes.h"

// Chooses between an incremental and a full refresh, under REFRESH POLICY AUTO.
namespace tarn::pipeline {

// The size of a refresh.
struct Workload {
  static Workload Of(const BoundView& view, std::span<const InputChange> changes);

  // Either way takes a few milliseconds, so measured times would be mostly noise.
  bool is_small() const;

  int64_t input_rows = 0;
  int64_t changed_rows = 0;  // An update counts twice.
  double changed_share = 0;  // The part of the view that is expected to change, doubled likewise.
};

// Returns why a full refresh should be quicker, or nothing if it should not.
std::optional<std::string> WhyFullIsCheaper(const Workload& work, const ViewState& state);

}  // namespace tarn::pipeline
