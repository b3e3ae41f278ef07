#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/table.h"

namespace tarn::engine {

// Makes the rows of `change`, which was planned on `base`, fit `winner`, a later state of the
// table. Returns false if the change conflicts with the commits in between, and is then of no
// further use.
//
// A compaction and a change of rows move past each other. If the winner has compacted the files
// from which `change` deletes, the deletes follow their rows. If `change` is a compaction, the rows
// that the winner has deleted are deleted from the new files too.
bool RebaseRows(ClientContext& context, const table::Table& base, const table::Table& winner,
                table::Change& change, table::PendingFiles& pending);

}  // namespace tarn::engine
