#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/engine.h"

namespace tarn::engine {

// `db` must outlive its use.
std::shared_ptr<table::Engine> MakeEngine(dd::DatabaseInstance& db,
                                          std::shared_ptr<storage::ObjectStore> store);

}  // namespace tarn::engine
