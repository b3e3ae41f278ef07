#pragma once

#include "format/table/table.h"

namespace tarn::cdc {

// Extends `change`, which restores `version`, so that it restores that version's flow state too.
void RestoreState(storage::ObjectStore& store, const table::Table& table,
                  const table::Version& version, table::Change& change,
                  table::PendingFiles& pending);

}  // namespace tarn::cdc
