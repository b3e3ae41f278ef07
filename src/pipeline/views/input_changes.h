#pragma once

#include "format/table/history/change_plan.h"
#include "pipeline/views/bound_view.h"
#include "pipeline/views/view_state.h"

namespace tarn::pipeline {

// The rows that one of a view's scans has lost and gained since the last refresh. They are not
// paired, and a row that was added and later removed may be on both sides.
struct InputChange : table::RowDifference {
  bool empty() const { return removed.empty() && added.empty(); }
  int64_t CountRows() const;

  const table::Version* from = nullptr;  // Null if the table had no version.
  // If the scan is keyed by row id or place: current rows, among which is every current row that
  // has the key of an added row. Unlike `added`, these include the rows that compactions moved.
  std::vector<table::FileRows> arrived;
};

// Plans the change from metadata. Throws NotIncremental if the table's history does not show it.
InputChange FindChange(const ViewScan& scan, const TableOffset& read);

// The version that the scan reads.
TableOffset OffsetOf(const ViewScan& scan);

}  // namespace tarn::pipeline
