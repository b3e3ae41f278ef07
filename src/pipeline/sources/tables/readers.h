#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "catalog/catalog.h"
#include "engine/session/tables.h"

namespace tarn::pipeline {

// Finds how far the flows of a warehouse, in any pipeline, have read a table, so that maintenance
// keeps the versions that they still need. A flow's checkpoint is in the table that the flow
// writes, so finding every reader means loading every such table. This class caches the readers
// that it has found, which are quick to ask again. Thread-safe.
class Readers {
 public:
  // Both return how many of the table's newest versions some flow still needs. NeededByKnown asks
  // only the cached readers, and NeededByAll searches the warehouse.
  int64_t NeededByKnown(engine::Tables& tables, storage::ObjectStore& store,
                        const table::Table& table);
  int64_t NeededByAll(engine::Tables& tables, storage::ObjectStore& store,
                      const table::Table& table);

 private:
  using Name = std::pair<std::string, catalog::TableName>;  // A catalog's name, and a table in it.

  int64_t NeededBy(engine::Tables& tables, storage::ObjectStore& store,
                   const std::set<Name>& candidates, const table::Table& table);

  std::mutex mutex_;
  // The tables whose flows read a source table, by the source's UUID.
  std::map<std::string, std::set<Name>> known_;
};

}  // namespace tarn::pipeline
