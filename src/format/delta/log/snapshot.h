#pragma once

#include <map>
#include <memory>
#include <string>

#include "format/delta/files/file_set.h"
#include "format/delta/metadata/protocol.h"

namespace tarn::delta {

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
  FileSet files;
  // The Parquet parts of its checkpoint. Only the next checkpoint needs their remove actions.
  std::vector<std::string> checkpoint_paths;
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
