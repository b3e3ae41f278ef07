#pragma once

#include <map>
#include <set>
#include <string>

#include "catalog/catalog.h"
#include "engine/session/tables.h"

namespace tarn::pipeline {

// Finds how far the flows of a warehouse, of any pipeline, have read a table. Their progress is in
// the tables that they write, so finding them all loads every such table. This remembers the ones
// that it found, which are quick to ask again.
class Readers {
 public:
  // Both give how many of the table's newest versions some flow still needs.
  int64_t NeededByKnown(engine::Tables& tables, storage::ObjectStore& store,
                        const table::Table& table);
  int64_t NeededByAll(engine::Tables& tables, storage::ObjectStore& store,
                      const table::Table& table);

 private:
  using Name = std::pair<std::string, catalog::TableName>;  // with its catalog's

  int64_t NeededBy(engine::Tables& tables, storage::ObjectStore& store,
                   const std::set<Name>& candidates, const table::Table& table);

  std::map<std::string, std::set<Name>> known_;  // by the UUID of the table that they read
};

}  // namespace tarn::pipeline
