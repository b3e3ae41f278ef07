#pragma once

#include "engine/duck/duckdb.h"

// Keeps spilled data private. DuckDB spills to named files in a folder, which other users could
// read, and which a killed process would leave behind. So DuckDB is given a virtual folder that
// exists only in this process. That folder's files are stored in one real, unnamed file, which the
// kernel frees when the process ends.
namespace tarn::api {

// A new value for DuckDB's temp_directory, within TMPDIR.
std::string NewSpillFolder();

// Makes the database's temp_directory a virtual folder. Call this before anything spills.
void RegisterSpillFileSystem(dd::DatabaseInstance& db);

}  // namespace tarn::api
