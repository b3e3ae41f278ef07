#pragma once

#include "format/table/table.h"

// Refuses the statements that would break a table which AUTO CDC writes.
namespace tarn::cdc {

// Refuses an update of a type 2 table. The table's rows are rebuilt from events, which would undo
// the update.
void CheckMayUpdate(storage::ObjectStore& store, const table::Table& table);

// Refuses a new schema that lacks one of AUTO CDC's key columns, __START_AT or __END_AT.
void CheckKeysRemain(storage::ObjectStore& store, const table::Table& table,
                     const table::Schema& schema);

}  // namespace tarn::cdc
