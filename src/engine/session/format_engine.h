#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/engine.h"

namespace tarn::engine {

// Implements table::Engine, through which the table formats read and write Parquet, on DuckDB. `db`
// must outlive every use of the engine.
std::shared_ptr<table::Engine> MakeEngine(dd::DatabaseInstance& db,
                                          std::shared_ptr<storage::ObjectStore> store);

}  // namespace tarn::engine
