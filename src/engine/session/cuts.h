#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/replica_record.h"

namespace tarn::engine {

// The cuts at which one statement or transaction reads the tables of replicas. A replica commits
// its tables one by one, and then records a cut, which names the version of each. A reader loads
// the cut once, and passes over any later commit of the replica, so it sees every table at one
// commit of the source. Not thread-safe.
class Cuts {
 public:
  // Returns `table` as a query should see it. That is `table` itself unless it is a replica's.
  table::TablePtr Pin(catalog::Catalog& catalog, const catalog::TableName& name,
                      table::TablePtr table, std::vector<std::string>& warnings);

  // Null if the namespace is not a replica.
  const catalog::ReplicaRecord* RecordOf(catalog::Catalog& catalog, const std::string& ns);

 private:
  std::map<std::pair<const catalog::Catalog*, std::string>, std::optional<catalog::ReplicaRecord>>
      records_;
  std::map<table::TablePtr, table::TablePtr> pinned_;
};

}  // namespace tarn::engine
