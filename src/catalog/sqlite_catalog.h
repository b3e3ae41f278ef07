#pragma once

#include <memory>
#include <string>

#include "catalog/catalog.h"
#include "table/engine.h"

namespace tarn::catalog {

// The catalog in `warehouse`/catalog.db, in the layout of Iceberg's JDBC catalog, so that Spark
// and PyIceberg can share it. Nothing is created until the first write. `warehouse` is absolute.
std::shared_ptr<Catalog> OpenSqliteCatalog(std::string name, std::string warehouse, table::Io io);

}  // namespace tarn::catalog
