#pragma once

#include "cdc/counts.h"
#include "cdc/events/events.h"
#include "cdc/lookup/locate.h"
#include "engine/tasks/tasks.h"
#include "format/table/commit.h"

namespace tarn::cdc {

struct Applied {
  Counts counts;
  table::Change change;                      // its added files and deleted rows
  std::vector<table::DataFile> state_files;  // new files of tombstones or, for type 2, of events
};

// The apply path of AUTO CDC and mirrors: collapse, locate, fetch, then reconcile and write. It
// rewrites no data file, unless the table cannot mark deletes, and commits nothing. A batch too
// large for memory goes through in waves, each a range of keys. If the session has workers,
// each takes a range.
Applied Apply(ClientContext& context, const Target& target, Events events,
              const LiveFiles& state_files, table::PendingFiles& pending);

std::string RunApplyTask(ClientContext& context, engine::Task& task, table::PendingFiles& pending);

}  // namespace tarn::cdc
