#pragma once

#include "pipeline/plan/graph.h"
#include "pipeline/sources/tables/table_offset.h"

namespace tarn::pipeline {

// What a materialized view remembers between refreshes. It is part of the view's Checkpoint, and
// docs/internals/on-disk-layout.md specifies its JSON.
struct ViewState {
  // How long a refresh took, and how many rows it had to deal with.
  struct Cost {
    int64_t elapsed_ms = 0;
    int64_t rows = 0;
  };

  // Gives an empty state if the checkpoint has none.
  static ViewState Of(const Checkpoint& checkpoint);
  void SaveTo(Checkpoint& checkpoint) const;

  // A digest of all that the private columns depend on. Empty if the view has no incremental plan.
  std::string plan;
  // The version number that the last refresh got, unless another commit came first.
  int64_t planned_version = 0;
  std::vector<TableOffset> inputs;  // The version that each of the plan's scans read.
  std::optional<Cost> full;         // The rows are those of all the inputs.
  std::optional<Cost> incremental;  // The rows are the changed ones.
  int64_t full_by_choice = 0;       // The refreshes since `incremental` that its cost made full.
  std::optional<ViewStatement> statement;
};

}  // namespace tarn::pipeline
