#pragma once

#include "engine/duck/duckdb.h"
#include "engine/scan/scan.h"

namespace tarn::engine {

// The fields within a file's column. A map's key and value may be wrapped in an entry, which is
// none.
dd::vector<dd::MultiFileColumnDefinition>& Parts(dd::MultiFileColumnDefinition& column);

// The position of the column that has the field id.
std::optional<idx_t> FindColumn(const dd::vector<dd::MultiFileColumnDefinition>& columns, int id);

// Gives every column of an open file the id of the field that it stands for, or one that matches no
// field. DuckDB then maps by id.
void IdentifyColumns(const ScanSpec& spec, const table::DataFile& file,
                     dd::vector<dd::MultiFileColumnDefinition>& columns);

}  // namespace tarn::engine
