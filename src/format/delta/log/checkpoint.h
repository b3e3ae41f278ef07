#pragma once

#include "format/delta/log/snapshot.h"

namespace tarn::delta {

struct CheckpointOptions {
  const table::Schema& schema;  // by which statistics that were structs become text
  int64_t removed_since_ms;     // earlier remove actions are left out
  // Throws if the folder no longer holds the snapshot's table.
  std::function<void()> check_table;
};

// Writes a classic checkpoint of `snapshot`, which every reader knows, unless there is one.
void WriteCheckpoint(const table::Io& io, const std::string& location, const Snapshot& snapshot,
                     const CheckpointOptions& options);

// The sidecar files that a checkpoint names.
std::vector<std::string> SidecarsOf(const table::Io& io, const std::string& location,
                                    const std::string& checkpoint_path);

}  // namespace tarn::delta
