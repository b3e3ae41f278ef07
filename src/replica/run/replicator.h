#pragma once

#include "replica/definition.h"
#include "replica/run/host.h"

namespace tarn::replica {

// Runs one replica, a round at a time. It connects at the first round, and again at the round after
// a failure. The replica's namespace must exist by the first round. Not thread-safe.
class Replicator {
 public:
  virtual ~Replicator() = default;

  // Has one table copied again or, given no name, all of them. The second also starts afresh in
  // the source's log, and so gets past a gap. Call this before the first round.
  virtual void Refresh(const std::optional<catalog::TableName>& name) = 0;

  virtual Round RunRound(ClientContext& context) = 0;
};

// Returns the replicator for a replica whose source is a database.
std::unique_ptr<Replicator> FollowDatabase(const Definition& definition, Host host);

}  // namespace tarn::replica
