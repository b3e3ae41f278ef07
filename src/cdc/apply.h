#pragma once

#include "cdc/counts.h"
#include "cdc/events.h"
#include "cdc/locate.h"
#include "table/commit.h"

namespace tarn::cdc {

struct Applied {
  Counts counts;
  table::Change change;  // its added files and deleted rows
  std::vector<table::DataFile> tombstones;
};

// The apply path of AUTO CDC and mirrors: collapse, locate, fetch, then reconcile and write. It
// rewrites no data file, unless the table cannot mark deletes, and commits nothing. A batch too
// large for memory goes through in waves, each a range of keys.
Applied Apply(ClientContext& context, const Target& target, Events events,
              const LiveFiles& tombstones, table::PendingFiles& pending);

}  // namespace tarn::cdc
