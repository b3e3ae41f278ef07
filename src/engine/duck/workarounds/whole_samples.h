#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::duck {

// Makes DuckDB's CSV and JSON readers infer types from every line of every file, unless the call
// sets a sample size. Otherwise a 2.6 that follows a sample of integers would be rounded.
void RegisterWholeSamples(dd::ExtensionLoader& loader);

}  // namespace tarn::duck
