#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/files/data_file.h"

namespace tarn::duck {

using StatsById = std::map<int, table::ColumnStats>;

// Widens `into` to cover `more`.
void MergeStats(table::ColumnStats& into, const table::ColumnStats& more);

// The exact statistics of a flat vector of a primitive type.
table::ColumnStats MeasureColumn(const Vector& vector);

// Adds the statistics of a flat column's leaves to `stats`, and refuses values that a table cannot
// hold: a null where one is forbidden, or an infinite date.
void MeasureAndCheck(const Vector& vector, const table::Field& field, StatsById& stats);

}  // namespace tarn::duck
