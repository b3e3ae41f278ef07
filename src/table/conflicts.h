#pragma once

#include "table/table.h"

namespace tarn::table {

// Whether `change`, worked out on `base`, would have been the same on `winner`, a later state of
// that table. If so it can be committed there, and the two commits are serializable.
bool HoldsOn(const Table& base, const Table& winner, const Change& change);

[[noreturn]] void FailConflict(const Table& table);

// `path` is the file that would be the commit.
[[noreturn]] void FailUnknown(const Table& table, const std::string& path);

}  // namespace tarn::table
