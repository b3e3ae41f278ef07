#pragma once

#include "delta/snapshot.h"

namespace tarn::delta {

// Writes a classic checkpoint of `snapshot`, which every reader knows, unless there is one. It
// leaves out the remove actions from before `removed_since_ms`.
void WriteCheckpoint(const table::Io& io, const std::string& location, const Snapshot& snapshot,
                     int64_t removed_since_ms);

}  // namespace tarn::delta
