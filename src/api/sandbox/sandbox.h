#pragma once

#include "catalog/catalogs.h"
#include "engine/duck/duckdb.h"
#include "io/storage/sandbox.h"

namespace tarn::api {

// Restricts DuckDB's own file readers and writers, which bypass Tarn's object store, to `folders`.
void EnableSandbox(dd::DatabaseInstance& db, const std::vector<std::string>& folders,
                   std::shared_ptr<const storage::PathAllowList> allow_list);

}  // namespace tarn::api
