#pragma once

#include "replica/apply/table_write.h"
#include "replica/rows/change_reader.h"

namespace tarn::replica {

// Applies changes to a table that has no key. Each old row removes one equal row, so the order of
// the changes does not matter. The table is scanned only if some old row is not among the new ones.
void ApplyToBag(TableWrite& write, ChangeReader& changes);

}  // namespace tarn::replica
