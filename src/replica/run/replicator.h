#pragma once

#include "replica/definition.h"
#include "replica/run/host.h"

namespace tarn::replica {

// Runs one replica, a round at a time. It connects at the first round, and again at the round after
// a failure. Not thread-safe.
class Replicator {
 public:
  // The definition's namespace must exist by the first round.
  Replicator(const Definition& definition, Host host);
  ~Replicator();

  // Has one table copied again or, given no name, all of them. The second also starts afresh in
  // the source's log, and so gets past a gap. Call this before the first round.
  void Refresh(const std::optional<catalog::TableName>& name);

  Round RunRound(ClientContext& context);

  // The time between rounds, if the replica declares one.
  std::optional<int64_t> interval_ms() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tarn::replica
