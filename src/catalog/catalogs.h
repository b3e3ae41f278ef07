#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "catalog/loaded_tables.h"
#include "catalog/sqlite/catalog_file.h"
#include "catalog/sqlite/relocation.h"
#include "format/table/engine.h"

namespace tarn::catalog {

constexpr const char* kDefaultCatalog = "lake";

// The catalogs of a warehouse: the built-in catalog, and those that CREATE CATALOG has recorded in
// the built-in catalog's file. A database has one instance, which its sessions share. Thread-safe.
class Catalogs {
 public:
  // Nothing is created until the first write. Loaded tables may keep `cache_bytes` of memory.
  Catalogs(const std::string& warehouse, table::Io io, size_t cache_bytes);

  LoadedTables& loaded_tables() { return loaded_tables_; }
  const std::string& warehouse() const { return warehouse_; }

  // The default catalog comes first. No catalog is contacted until it is used.
  std::vector<std::shared_ptr<Catalog>> List();
  // Returns false if the name is taken, ignoring case, and `replace` is false. A catalog with the
  // default name can replace the built-in catalog, if that is empty. Dropping the replacement
  // brings the built-in catalog back.
  bool Create(const std::string& name, const table::Properties& options, bool replace);
  void Drop(const std::string& name);

  // Relocates each SQLite catalog file that has been copied or moved. Returns the number of such
  // files.
  size_t Relocate(Relocation kind, std::vector<std::string>& warnings);

  // Combines Catalog::ListReachablePaths of every catalog that can be read.
  storage::PathAllowList::Catalogs ListReachablePaths();

 private:
  const table::Io io_;
  const std::string warehouse_;
  const std::shared_ptr<CatalogFile> file_;
  const std::shared_ptr<Catalog> built_in_;
  LoadedTables loaded_tables_;
  std::mutex mutex_;
  std::map<Sqlite::Row, std::shared_ptr<Catalog>> opened_;  // By name and options.
};

}  // namespace tarn::catalog
