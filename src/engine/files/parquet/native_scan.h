#pragma once

#include "engine/duck/duckdb.h"
#include "engine/files/listing.h"

// Parquet files that need no conversion are read directly by DuckDB's Parquet scan, so that filters
// and paths into variants reach DuckDB's decoder.
namespace tarn::files {

// A table reference that scans `files`, which must be sorted by path, and unites their columns by
// name.
TableRefPtr ParquetRef(std::vector<File> files, const std::string& alias);
void RegisterParquetScan(dd::ExtensionLoader& loader);

}  // namespace tarn::files
