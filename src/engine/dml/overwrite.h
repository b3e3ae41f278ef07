#pragma once

#include "engine/dml/edit.h"
#include "engine/dml/insert.h"

// The rows that INSERT OVERWRITE replaces.
namespace tarn::engine {

// Those that have the `fixed` values; with none, all.
Edited ClearRows(ClientContext& context, const table::TablePtr& table, const FixedValues& fixed,
                 table::PendingFiles& pending);

// Those in the partitions that `added` has rows for.
Edited ClearPartitionsOf(ClientContext& context, const table::Table& table,
                         std::span<const table::DataFile> added);

}  // namespace tarn::engine
