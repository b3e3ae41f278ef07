#pragma once

#include <map>
#include <memory>
#include <string>

#include "delta/log.h"
#include "delta/protocol.h"

namespace tarn::delta {

// Actions are kept whole, so that what we do not know survives our commits and checkpoints.
using Action = std::shared_ptr<const Json>;

// The transaction whose version names the table's flow state.
constexpr const char* kStateApplication = "tarn.state";

// The state of a table after one commit.
struct Snapshot {
  // Applies one commit's actions, which come in any order.
  void Apply(const std::string& location, const std::string& kind, Json action);

  // As Change::state.
  std::string State() const;

  int64_t version = -1;
  std::optional<Protocol> protocol;
  Action metadata;
  std::map<std::string, Action> files;  // by where they lie
  std::map<std::pair<std::string, std::string>, Action>
      removed;  // likewise, and by deletion vector
  std::map<std::string, Action> transactions;
  std::map<std::string, Action> domains;
};

using SnapshotPtr = std::shared_ptr<const Snapshot>;

// Brings `snapshot`, which is empty or of an earlier version, up to `version`.
void Replay(const table::Io& io, const std::string& location, const Log& log, int64_t version,
            Snapshot& snapshot);

// What a transaction's version says as a Change::state.
std::string StateOf(const Json& transaction);

}  // namespace tarn::delta
