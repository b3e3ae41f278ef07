#pragma once

#include "bridge/duckdb.h"
#include "lake/scan.h"

namespace tarn::lake {

// Gives every column of an open file the id of the field that it stands for, or one that matches no
// field. DuckDB then maps by id.
void IdentifyColumns(const ScanSpec& spec, const table::DataFile& file,
                     dd::vector<dd::MultiFileColumnDefinition>& columns);

}  // namespace tarn::lake
