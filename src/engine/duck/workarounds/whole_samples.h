#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::duck {

// Makes DuckDB's readers of CSV and JSON infer types from every line of every file, unless a call
// gives its own sample size. They would otherwise round a late 2.6 to fit a sample of integers.
void RegisterWholeSamples(dd::ExtensionLoader& loader);

}  // namespace tarn::duck
