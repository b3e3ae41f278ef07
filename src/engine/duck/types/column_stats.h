#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/files/data_file.h"

// Computes the column statistics that table formats record for each data file.
namespace tarn::duck {

// Column statistics by field id.
using StatsById = std::map<int, table::ColumnStats>;

// Widens `into` to cover `more`.
void MergeStats(table::ColumnStats& into, const table::ColumnStats& more);

// The exact statistics of a flat vector of a primitive type.
table::ColumnStats MeasureColumn(const Vector& vector);

// Fails for a null in the required field at `path`.
[[noreturn]] void FailNullValue(const std::string& path);

// Fails if the bounds in `stats` show a date or a time that a table cannot hold.
void CheckRange(const table::ColumnStats& stats, const table::Field& field,
                const std::string& path);

// Adds the statistics of a flat column's leaves to `stats`. Fails on a value that a table cannot
// hold, such as a null in a required field or an infinite date.
void MeasureAndCheck(const Vector& vector, const table::Field& field, StatsById& stats);

}  // namespace tarn::duck
