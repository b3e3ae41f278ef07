#pragma once

#include "cdc/lookup/key_index.h"
#include "cdc/target.h"

// A process that applies batch after batch keeps an index of each file's keys, and so reads them
// only once. An index holds deleted rows too, and is good for as long as its file is in the table.
namespace tarn::cdc {

using Indexes = std::vector<std::shared_ptr<const KeyIndex>>;

// For each of the table's files, its index or null. Those are made only if the key is one integer,
// the file may have a key within `bounds`, and there is room. A table's first batch, which may be
// its only one, gets none.
Indexes IndexesOf(ClientContext& context, const Target& target,
                  std::span<const table::LiveFilePtr> files, const table::ColumnStats& bounds);

}  // namespace tarn::cdc
