#pragma once

#include "engine/dml/edit.h"
#include "engine/dml/insert.h"

// Deletes the rows that INSERT OVERWRITE replaces. Nothing here commits.
namespace tarn::engine {

// A static overwrite: deletes the rows that have the `fixed` values, or all rows if `fixed` is
// empty.
EditResult ClearRows(ClientContext& context, const table::TablePtr& table, const FixedValues& fixed,
                     table::PendingFiles& pending);

// A dynamic overwrite: deletes the rows of every partition in which `added` has a file.
EditResult ClearPartitionsOf(ClientContext& context, const table::Table& table,
                             std::span<const table::DataFile> added);

}  // namespace tarn::engine
