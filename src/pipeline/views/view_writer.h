#pragma once

#include "pipeline/run/writes.h"
#include "pipeline/views/stored_rows.h"

namespace tarn::pipeline {

// What one write of a view's rows takes.
struct ViewWrite {
  // A plain SELECT of the view's columns, and then its private columns other than the fingerprint.
  QueryNodePtr rows;
  // Gives the layout for the view's table, which the write may have to create or replace first.
  std::function<RowLayout(const table::Table&)> layout;
  size_t private_columns = 0;
  // The stored rows that `rows` replace. If this is null, every data file is replaced.
  OldRows* old = nullptr;
  bool is_partial =
      false;  // Whether the view has other rows, so that its table must not be replaced.
  bool replaces_table = false;  // Even if the table has the view's columns and clauses.
};

// Passes the rows through the view's expectations, and writes those that differ from the old rows.
// The table is replaced if its columns or clauses are not those of the view.
cdc::UncommittedWrite WriteViewRows(const WriteContext& write, ViewWrite view);

}  // namespace tarn::pipeline
