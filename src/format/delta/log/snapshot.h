#pragma once

#include <map>
#include <memory>
#include <string>

#include "format/delta/files/file_set.h"
#include "format/delta/metadata/protocol.h"

namespace tarn::delta {

// The "appId" of the txn action whose version names the table's flow state.
constexpr const char* kStateApplication = "tarn.state";

// The state of a Delta table at one version, which Replay builds from the log.
struct DeltaSnapshot {
  // Applies one action. The actions of a commit may come in any order.
  void Apply(const std::string& location, const std::string& kind, Json action);

  // The name of the table's flow state, as in table::Change::state. Empty if there is no state.
  std::string State() const;

  int64_t version = -1;
  std::optional<Protocol> protocol;
  ActionPtr metadata;
  FileSet files;
  // The Parquet parts of the checkpoint that the snapshot was built from. Their remove actions are
  // not loaded, because only the writer of the next checkpoint needs them.
  std::vector<std::string> checkpoint_paths;
  std::map<std::string, ActionPtr> transactions;
  std::map<std::string, ActionPtr> domains;
};

using SnapshotPtr = std::shared_ptr<const DeltaSnapshot>;

// Brings `snapshot`, which is empty or of an earlier version, up to `version`.
void Replay(const table::Io& io, const std::string& location, const DeltaLog& log, int64_t version,
            DeltaSnapshot& snapshot);

// Converts the version of a txn action to a table::Change::state.
std::string StateOf(const Json& transaction);

}  // namespace tarn::delta
