#pragma once

#include <functional>

#include "base/error.h"
#include "format/table/table.h"

// What every format does when a commit conflicts with another, or has an unknown outcome.
namespace tarn::table {

// Whether `change`, which was planned on `base`, would have been the same on `winner`, a later
// state of that table. If so, the change can be committed on `winner`, and the two commits are
// serializable.
bool CanRebase(const Table& base, const Table& winner, const Change& change);

// Like CanRebase, but passes over the commits that only moved rows between files, and over a
// compaction's own files. If this is true, `change` is right on `winner` once its row positions
// have been mapped to the winner's files, and its flow state has been merged with the winner's.
bool CanRebaseByMapping(const Table& base, const Table& winner, const Change& change);

// Calls `ask` a few times to learn the outcome of a commit that got no reply. An exception from
// `ask` counts as kUnknown, and is followed by a pause.
CommitOutcome ResolveUnknownOutcome(const std::function<CommitOutcome()>& ask);

// The kCommitConflict error of a commit that lost to another writer's.
class CommitConflict : public Error {
 public:
  explicit CommitConflict(const Table& table);

  // The table's StateFolder. Empty if the table has no version yet.
  std::string state_folder() const { return state_folder_.what(); }

 private:
  std::runtime_error state_folder_;  // Unlike a string, this can be copied without throwing.
};

// Throws a CommitConflict.
[[noreturn]] void FailConflict(const Table& table);

// Fails with kCommitUnknown. `path` is a file by which a user can recognize the commit. `cause` is
// the error from the catalog or the store, if there was one.
[[noreturn]] void FailUnknown(const Table& table, const std::string& path,
                              const std::string& cause = "");

}  // namespace tarn::table
