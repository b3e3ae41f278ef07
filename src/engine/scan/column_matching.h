#pragma once

#include "engine/duck/duckdb.h"
#include "engine/scan/scan.h"

// Matches the columns of a data file to the fields of its table, as table::ColumnMatching asks.
namespace tarn::engine {

// The fields within a file's column. If a map wraps its key and value in an entry struct, the entry
// is skipped, since it is not a field of the table.
dd::vector<dd::MultiFileColumnDefinition>& ChildColumns(dd::MultiFileColumnDefinition& column);

// The position in `columns` of the column whose field id is `id`.
std::optional<idx_t> FindColumn(const dd::vector<dd::MultiFileColumnDefinition>& columns, int id);

// Gives every column of an open file the id of the table field that it stores, or else an id that
// matches no field. DuckDB then maps the columns by id.
void IdentifyColumns(const ScanSpec& spec, const table::DataFile& file,
                     dd::vector<dd::MultiFileColumnDefinition>& columns);

}  // namespace tarn::engine
