#pragma once

#include "engine/duck/duckdb.h"

// DuckDB spills to named files in a folder, which others could read, and which a killed process
// would leave behind. So it is given a folder that exists only in this process. That folder's files
// lie in one real file, which has no name, and which the kernel frees when the process ends.
namespace tarn::api {

// A new value for DuckDB's temp_directory, within TMPDIR.
std::string NewSpillFolder();

// Takes over the database's temp_directory. Call it before anything spills.
void RegisterSpillFileSystem(dd::DatabaseInstance& db);

}  // namespace tarn::api
