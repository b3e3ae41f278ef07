#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/table.h"

// Keeps AUTO CDC's state correct when a plain statement deletes or purges rows. These functions do
// nothing to a table that AUTO CDC does not write.
namespace tarn::cdc {

// Extends `change` with tombstones for the `deleted` rows, so that an event which is delivered
// again cannot revive them. For type 2, it erases the rows' events from the event log instead.
void RecordManualDeletes(ClientContext& context, const table::TablePtr& table,
                         std::span<const table::FileRows> deleted, table::Change& change,
                         table::PendingFiles& pending);

// Extends `change`, which purges deleted rows, so that it also purges the deleted row that the key
// change notes may hold.
void PurgeState(ClientContext& context, const table::TablePtr& table, table::Change& change,
                table::PendingFiles& pending);

}  // namespace tarn::cdc
