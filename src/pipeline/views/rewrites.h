#pragma once

#include "pipeline/views/bound_view.h"
#include "pipeline/views/key_set.h"

// The steps by which one binding of a view's query becomes one query of a refresh.
namespace tarn::pipeline {

// Makes the scan read another version of its table. A null version has no rows.
void ReadVersion(ClientContext& context, ViewScan& scan, const table::Version* version);
void ReadRows(ClientContext& context, ViewScan& scan, std::span<const table::FileRows> rows);

// Leaves the origin only its rows that have one of `keys`.
void Narrow(Origin& origin, const KeySet& keys);

// Empties each branch of a UNION ALL in `plan` that does not lead to `op`. The other origins of the
// view may be gone afterwards.
void KeepOnlyRowsFrom(const dd::LogicalOperator& op, dd::LogicalOperator& plan);

// Adds BIGINT columns to the view's relation: for each of the view's roots in turn, the `values`
// that are given over that root. They are null in the rows that do not come from the root.
void AddPrivateColumns(dd::Binder& binder, BoundView& view, std::vector<duck::BoundExprs> values);

}  // namespace tarn::pipeline
