#pragma once

#include <functional>

#include "format/table/table.h"

namespace tarn::table {

// Whether `change`, worked out on `base`, would have been the same on `winner`, a later state of
// that table. If so it can be committed there, and the two commits are serializable.
bool CanRebase(const Table& base, const Table& winner, const Change& change);

// Asks a few times what became of a commit that gave no answer.
CommitOutcome AskUntilKnown(const std::function<CommitOutcome()>& ask);

[[noreturn]] void FailConflict(const Table& table);

// `path` is the file that would be the commit.
// `cause` is what the catalog or the store said, if that is known.
[[noreturn]] void FailUnknown(const Table& table, const std::string& path,
                              const std::string& cause = "");

}  // namespace tarn::table
