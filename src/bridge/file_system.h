#pragma once

#include "bridge/duckdb.h"
#include "storage/object_store.h"

namespace tarn::bridge {

// DuckDB reaches a path through our ObjectStore if it is given with this in front. It then takes
// the path literally, never as a glob.
constexpr const char* kStorePrefix = "tarn://";

void RegisterFileSystem(dd::DatabaseInstance& db, std::shared_ptr<storage::ObjectStore> store);

}  // namespace tarn::bridge
