#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/table.h"

// Keeps AUTO CDC's state true when a statement deletes or purges rows. These functions do nothing
// to a table that AUTO CDC does not keep.
namespace tarn::cdc {

// Gives the `deleted` rows tombstones, so that an event which is delivered again cannot revive
// them.
void RememberDeletes(ClientContext& context, const table::TablePtr& table,
                     std::span<const table::FileRows> deleted, table::Change& change,
                     table::PendingFiles& pending);

// Extends `change`, which purges deleted rows, to the deleted row that the state may hold.
void PurgeState(ClientContext& context, const table::TablePtr& table, table::Change& change,
                table::PendingFiles& pending);

}  // namespace tarn::cdc
