#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/table.h"

// Keeps a flow's state true when a plain command changes its table. Each does nothing to a table
// that no flow keeps.
namespace tarn::cdc {

// Gives `deleted` rows tombstones, so that an event which is delivered again cannot revive them.
void RememberDeletes(ClientContext& context, const table::TablePtr& table,
                     std::span<const table::FileRows> deleted, table::Change& change,
                     table::PendingFiles& pending);

// Makes `change`, which purges deleted rows, purge the one that the state may hold too.
void PurgeState(ClientContext& context, const table::TablePtr& table, table::Change& change,
                table::PendingFiles& pending);

// Type 2 works its rows out afresh from their events, which would undo an update.
void CheckMayUpdate(storage::ObjectStore& store, const table::Table& table);

// Refuses a new schema that lacks one of the flow's keys.
void CheckKeysRemain(storage::ObjectStore& store, const table::Table& table,
                     const table::Schema& schema);

// Makes `change`, which restores `version`, restore what flows remembered then.
void RestoreState(storage::ObjectStore& store, const table::Table& table,
                  const table::Version& version, table::Change& change,
                  table::PendingFiles& pending);

}  // namespace tarn::cdc
