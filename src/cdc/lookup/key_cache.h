#pragma once

#include "cdc/lookup/key_index.h"
#include "cdc/target.h"

// A process that applies batch after batch caches an index of each data file's keys, and so reads
// the keys only once. An index includes deleted rows, so it stays valid for as long as its file is
// in the table.
namespace tarn::cdc {

using Indexes = std::vector<std::shared_ptr<const KeyIndex>>;

// Returns the index of each of the table's `files`, or null for a file that has none. An index is
// built only if the key is one integer column, the file may have a key within `bounds`, and the
// cache has room. A table's first batch in a process builds no indexes, since it may be the only
// batch.
Indexes IndexesOf(ClientContext& context, const Target& target,
                  std::span<const table::LiveFilePtr> files, const table::ColumnStats& bounds);

}  // namespace tarn::cdc
