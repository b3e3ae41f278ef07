#include "format/table/conflicts.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/time.h"

namespace tarn::table {
namespace {

// If this is true, the winner did no more than expire versions, or change other branches and tags.
bool HasSameHead(const Table& base, const Table& winner) {
  const auto head = [](const Table& table) {
    return table.current() != nullptr ? std::optional(table.current()->id) : std::nullopt;
  };
  return head(base) == head(winner) && base.state() == winner.state() &&
         base.properties() == winner.properties();
}

}  // namespace

CommitOutcome ResolveUnknownOutcome(const std::function<CommitOutcome()>& ask) {
  constexpr int kAttempts = 5;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    try {
      if (const CommitOutcome outcome = ask(); outcome != CommitOutcome::kUnknown) return outcome;
    } catch (const std::exception&) {
      BackOff(attempt);
    }
  }
  return CommitOutcome::kUnknown;
}

void FailConflict(const Table& table) {
  Fail(sqlstate::kCommitConflict, "Another writer changed table {}, and nothing was committed",
       table.name());
}

void FailUnknown(const Table& table, const std::string& path, const std::string& cause) {
  Fail(sqlstate::kCommitUnknown,
       "It is not known whether the commit to {} happened. No file was removed. Look at the table "
       "before running the statement again; the commit's own file is '{}'.{}",
       table.name(), path, cause.empty() ? "" : " Cause: " + cause);
}

bool CanRebase(const Table& base, const Table& winner, const Change& change) {
  if (change.state && !HasSameHead(base, winner)) return false;
  if (!change.metadata.empty() || winner.uuid() != base.uuid() ||
      winner.schema() != base.schema() || winner.spec()->id != base.spec()->id) {
    return false;
  }
  std::set<std::string_view> touched;
  for (const RowDeletes& deletes : change.files.deleted) touched.insert(deletes.file->path);
  for (const LiveFilePtr& file : change.files.removed) touched.insert(file->path);
  if (touched.empty() && change.read.is_false()) return true;

  const Version* from = nullptr;
  if (base.current() != nullptr) {
    // The files of an expired version may be gone, so the two versions cannot be compared.
    const auto found =
        std::ranges::find(winner.history().versions(), base.current()->id, &Version::id);
    if (found == winner.history().versions().end()) return false;
    from = &*found;
  }
  if (winner.current() == nullptr) return from == nullptr;
  return std::ranges::none_of(winner.history().Diff(from, *winner.current(), winner.schema()),
                              [&](const FileChange& difference) {
                                const LiveFile& file =
                                    difference.after ? *difference.after : *difference.before;
                                return touched.contains(file.path) || MayMatch(change.read, file);
                              });
}

}  // namespace tarn::table
