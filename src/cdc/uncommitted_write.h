#pragma once

#include "cdc/counts.h"
#include "cdc/state/state.h"

namespace tarn::cdc {

// What an apply has worked out and written, for its caller to commit. A statement commits the write
// as it is, and a pipeline adds its checkpoint first. The new files are in the caller's
// PendingFiles.
struct UncommittedWrite {
  table::TablePtr table;
  table::Change change;        // Commit sets the change's `state`.
  std::optional<State> state;  // Nothing if the write leaves AUTO CDC's state as it is.
  Counts counts;
  bool has_effect = true;  // False if a commit would change neither rows nor state.
};

// Commits the write and its state, unless it has no effect. Returns the new version, if any.
std::optional<table::Version> Commit(UncommittedWrite& write, table::PendingFiles& pending);

}  // namespace tarn::cdc
