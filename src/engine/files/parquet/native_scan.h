#pragma once

#include "engine/duck/duckdb.h"
#include "engine/files/listing.h"

// Parquet files that need no conversion go to DuckDB's scan whole, so that filters and paths into
// variants reach its decoder.
namespace tarn::files {

TableRefPtr ParquetRef(std::vector<File> files, const std::string& alias);
void RegisterParquetScan(dd::ExtensionLoader& loader);

}  // namespace tarn::files
