#pragma once

#include "cdc/counts.h"
#include "cdc/events/events.h"
#include "cdc/lookup/locate.h"
#include "engine/tasks/tasks.h"
#include "format/table/commit.h"

namespace tarn::cdc {

// What Apply has done and written, none of which is committed yet.
struct Applied {
  Counts counts;
  table::Change change;  // The added data files and the deleted rows.
  // The new tombstone files or, for type 2, the new event log files.
  std::vector<table::DataFile> state_files;
};

// Applies a batch of events to a table, for both AUTO CDC and mirrors. There are four steps:
//
//  1. Collapse the events to the winning ones for each key (lookup/slice.h).
//  2. Locate the keys' stored rows and tombstones (lookup/locate.h).
//  3. Reconcile each key by sequence, and fetch the stored rows whose values are still needed.
//  4. Write the new rows, and mark the old rows as deleted (scd1/wave_update.h).
//
// For type 2, each key's history is extended or rebuilt in place of the last three
// (scd2/wave_update.h).
//
// A slice is a range of keys that one thread handles, and a wave is a group of slices that fit in
// memory together. If the session has workers, each worker takes a range of keys.
//
// `state_files` are the table's tombstone files or, for type 2, its event log. Apply commits
// nothing. It rewrites no data file, unless the table cannot mark rows as deleted or
// Target::rewritten is set.
Applied Apply(ClientContext& context, Target target, Events events, const LiveFiles& state_files,
              table::PendingFiles& pending);

// Runs a worker's share of an Apply, and returns the serialized reply.
std::string RunApplyTask(ClientContext& context, engine::Task& task, table::PendingFiles& pending);

}  // namespace tarn::cdc
