#pragma once

#include <memory>
#include <string>

#include "catalog/catalog.h"
#include "catalog/sqlite/catalog_file.h"
#include "format/table/engine.h"

namespace tarn::catalog {

// The names and the warehouse of one catalog in a SQLite file.
struct SqliteOptions {
  std::string name;
  // The catalog_name column of this catalog's rows. Several catalogs may share a file.
  std::string stored_name;
  std::string warehouse;  // An absolute path.
};

// Opens a catalog in the layout of Iceberg's JDBC catalog, which Spark and PyIceberg can share.
std::shared_ptr<Catalog> OpenSqliteCatalog(std::shared_ptr<CatalogFile> file, SqliteOptions options,
                                           table::Io io);

}  // namespace tarn::catalog
