#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::api {

// Makes each of DuckDB's table and scalar functions fail with 42501, unless the function is listed
// as safe for a server's clients. Call this before Tarn's own functions are registered.
void DisableUnlistedFunctions(dd::DatabaseInstance& db);

}  // namespace tarn::api
