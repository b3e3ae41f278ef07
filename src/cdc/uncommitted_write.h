#pragma once

#include "cdc/counts.h"
#include "cdc/state/state.h"
#include "engine/commit/commit.h"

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

// Is called when a pipeline's commit is moved onto `winner`. `state` comes with the winner's
// checkpoint, into which the function puts the entries that the commit changes. Returns false if
// the winner has changed one of those entries.
using MergeCheckpoint = std::function<bool(const table::Table& winner, State& state)>;

// Returns how a commit's flow state is moved past other commits. The state has two parts, which are
// compared and swapped separately: AUTO CDC's own, and a pipeline's checkpoint. Without `merge`,
// the commit must have left the checkpoint as it was.
engine::RebaseState StateRebaser(storage::ObjectStore& store, MergeCheckpoint merge = {});

// As engine::Commit, for a statement's change that may name new flow state.
std::optional<table::Version> Commit(ClientContext& context, const table::TablePtr& table,
                                     table::Change change, table::PendingFiles& pending);

// Commits the write and its state, unless it has no effect. Returns the new version, if any.
std::optional<table::Version> Commit(ClientContext& context, UncommittedWrite& write,
                                     table::PendingFiles& pending,
                                     const MergeCheckpoint& merge = {});

}  // namespace tarn::cdc
