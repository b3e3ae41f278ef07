#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "catalog/sqlite/catalog_file.h"
#include "catalog/sqlite/relocation.h"
#include "format/table/engine.h"

namespace tarn::catalog {

constexpr const char* kDefaultCatalog = "lake";

// A warehouse's own catalog, and the others that it remembers. Thread-safe.
class Catalogs {
 public:
  // Nothing is created until the first write.
  Catalogs(const std::string& warehouse, table::Io io);

  const std::string& warehouse() const { return warehouse_; }

  // The default one first. None is opened until it is used.
  std::vector<std::shared_ptr<Catalog>> List();
  // False if the name is taken, in any case, and is not to be replaced. Another catalog can take
  // the place of the warehouse's own while that is empty, and until it is dropped.
  bool Create(const std::string& name, const table::Properties& options, bool replace);
  void Drop(const std::string& name);

  // Relocates each catalog's file that has been copied or moved, and gives how many had.
  size_t Relocate(Relocation kind, std::vector<std::string>& warnings);

  storage::PathAllowList::Catalogs ListReachablePaths();

 private:
  const table::Io io_;
  const std::string warehouse_;
  const std::shared_ptr<CatalogFile> file_;
  const std::shared_ptr<Catalog> own_;
  std::mutex mutex_;
  std::map<Sqlite::Row, std::shared_ptr<Catalog>> opened_;  // by name and options
};

}  // namespace tarn::catalog
