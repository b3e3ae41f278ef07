#pragma once

#include <map>
#include <mutex>
#include <string>

#include "catalog/catalog.h"

namespace tarn::catalog {

// Keeps a database's tables loaded from one statement to the next. A load still asks the catalog
// for the current version, but then reads only what is new. When the tables take too much memory,
// those that were used least recently are dropped. Thread-safe.
class LoadedTables {
 public:
  explicit LoadedTables(size_t max_bytes) : max_bytes_(max_bytes) {}

  // As Catalog::LoadTable. `zone` names the time zone of `context`.
  table::TablePtr Load(Catalog& catalog, const TableName& name, const std::string& zone,
                       LoadContext context);

 private:
  using Key = std::tuple<const Catalog*, TableName, std::string>;

  // One table, and the value of `loads_` when it was last asked for.
  struct Held {
    table::TablePtr table;
    uint64_t used_at = 0;
  };

  void Trim();

  const size_t max_bytes_;
  std::mutex mutex_;
  std::map<Key, Held> held_;
  uint64_t loads_ = 0;
};

}  // namespace tarn::catalog
