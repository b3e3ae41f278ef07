#pragma once

#include "catalog/replica_record.h"
#include "replica/definition.h"
#include "replica/local_files.h"
#include "replica/run/host.h"

namespace tarn::replica {

// A process's hold on the replica that it runs. The constructor's arguments must outlive it.
class Claim {
 public:
  Claim(Definition& definition, const Host& host) : definition_(definition), host_(host) {}

  // Locks the replica, notes where its source is, and returns its record, which is made if there is
  // none. Gives the definition's namespace the catalog's spelling.
  catalog::ReplicaRecord Take(ClientContext& context);
  void Release() { lock_.reset(); }

  // Notes in the record why a round has failed.
  void SaveError(ClientContext& context, const Error& error) const;

 private:
  Definition& definition_;
  const Host& host_;
  std::optional<ReplicaLock> lock_;
};

}  // namespace tarn::replica
