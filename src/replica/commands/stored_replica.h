#pragma once

#include "catalog/replica_record.h"
#include "connector/database.h"
#include "engine/duck/duckdb.h"
#include "replica/local_files.h"

namespace tarn::replica {

// A replica that has been run, for the commands that name it. Valid for one statement.
struct StoredReplica {
  // Fails if the namespace is not a replica.
  static StoredReplica Load(catalog::Catalog& catalog, const std::string& ns);

  std::string FullName() const { return catalog.name() + "." + ns; }
  // Returns the source with which the replica last ran from this warehouse.
  SourceFile LoadSource(ClientContext& context) const;
  // Connects to that source. Returns null if it is not a database. Cancelling the statement ends
  // any wait.
  std::unique_ptr<connector::Database> Connect(ClientContext& context) const;

  catalog::Catalog& catalog;
  std::string ns;
  catalog::ReplicaRecord record;
};

// How a replica stands with its source.
struct Lag {
  static Lag Measure(ClientContext& context, const connector::Address& address,
                     const OptionMap& options, const catalog::ReplicaRecord& record);

  int64_t millis = 0;
  int64_t bytes = 0;
  std::optional<connector::Retention> retention;  // A broker keeps nothing for the replica.
};

// Removes what the source keeps for the replica, and the replica's record. Its tables stay. With
// `force`, a source that cannot be reached is only a warning.
void Drop(ClientContext& context, const StoredReplica& replica, bool force);

}  // namespace tarn::replica
