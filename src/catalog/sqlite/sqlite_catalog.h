#pragma once

#include <memory>
#include <string>

#include "catalog/catalog.h"
#include "catalog/sqlite/catalog_file.h"
#include "format/table/engine.h"

namespace tarn::catalog {

struct SqliteOptions {
  std::string name;
  std::string stored_name;  // which tells its rows from those of other catalogs in the file
  std::string warehouse;    // an absolute path
};

// A catalog that Spark and PyIceberg can share.
std::shared_ptr<Catalog> OpenSqliteCatalog(std::shared_ptr<CatalogFile> file, SqliteOptions options,
                                           table::Io io);

}  // namespace tarn::catalog
