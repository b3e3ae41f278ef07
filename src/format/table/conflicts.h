#pragma once

#include <functional>

#include "format/table/table.h"

// What every format does when a commit conflicts with another, or has an unknown outcome.
namespace tarn::table {

// Whether `change`, which was planned on `base`, would have been the same on `winner`, a later
// state of that table. If so, the change can be committed on `winner`, and the two commits are
// serializable.
bool CanRebase(const Table& base, const Table& winner, const Change& change);

// Calls `ask` a few times to learn the outcome of a commit that got no reply. An exception from
// `ask` counts as kUnknown, and is followed by a pause.
CommitOutcome ResolveUnknownOutcome(const std::function<CommitOutcome()>& ask);

// Fails with kCommitConflict.
[[noreturn]] void FailConflict(const Table& table);

// Fails with kCommitUnknown. `path` is a file by which a user can recognize the commit. `cause` is
// the error from the catalog or the store, if there was one.
[[noreturn]] void FailUnknown(const Table& table, const std::string& path,
                              const std::string& cause = "");

}  // namespace tarn::table
