#pragma once

#include "format/delta/log/snapshot.h"

namespace tarn::delta {

// What WriteCheckpoint needs besides the snapshot.
struct CheckpointOptions {
  // Gives the types with which "stats_parsed" becomes JSON text.
  const table::Schema& schema;
  int64_t removed_since_ms;  // Remove actions up to this time are left out.
  // Throws if the folder no longer holds the snapshot's table.
  std::function<void()> check_table;
};

// Writes a classic single-file checkpoint of `snapshot`, unless one exists, and updates
// _last_checkpoint. Every Delta reader supports that kind of checkpoint.
void WriteCheckpoint(const table::Io& io, const std::string& location,
                     const DeltaSnapshot& snapshot, const CheckpointOptions& options);

// The sidecar files that a checkpoint names.
std::vector<std::string> SidecarsOf(const table::Io& io, const std::string& location,
                                    const std::string& checkpoint_path);

}  // namespace tarn::delta
