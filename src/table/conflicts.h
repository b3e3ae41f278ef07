#pragma once

#include "table/table.h"

namespace tarn::table {

// Whether `change`, worked out on `base`, would have been the same on `winner`, a later state of
// that table. If so it can be committed there, and the two commits are serializable.
bool HoldsOn(const Table& base, const Table& winner, const Change& change);

}  // namespace tarn::table
