#pragma once

#include <optional>
#include <vector>

#include "format/table/table.h"

// Plans a change feed: compares versions' files and deletes to find the rows that a range of
// commits added and removed.
namespace tarn::table {

// The commits that a change feed covers, by version or by time. Both ends are inclusive, and an end
// that is not given is open.
struct ChangeRange {
  std::optional<int64_t> start_version;
  std::optional<int64_t> end_version;
  std::optional<int64_t> start_ms;
  std::optional<int64_t> end_ms;
  bool is_net = false;  // Only the difference between the two ends is wanted.
};

// The rows in which two versions differ. A row that a rewrite only copied to another file is both
// removed and added.
struct RowDifference {
  std::vector<FileRows> removed;
  std::vector<FileRows> added;
};

// The rows to remove from `from` and add to it to get `to`. A null `from` is an empty table.
RowDifference DiffRows(const Table& table, const Version* from, const Version& to,
                       const Schema& schema);

// Whether the files' statistics prove that no removed row equals an added row, as they do when one
// of `columns` is a sequence or a time of update.
bool AllRowsDiffer(const RowDifference& rows, std::span<const Field> columns);

// The rows that one commit removed and added.
struct CommitRows : RowDifference {
  Version version;
  int ordinal = 0;                        // The commit's index in its plan.
  std::vector<LiveFilePtr> change_files;  // If there are any, they replace the RowDifference.
  int earlier = 0;  // The number of commits that a stream read before this plan.
};

// The rows that `version` changed. `before` is the version's parent, or null if there is no parent
// or the parent has expired.
CommitRows RowsOfCommit(const Table& table, const Version* before, const Version& version,
                        const Schema& schema);

// What a change feed must read for a range of commits, oldest commit first.
struct ChangePlan {
  Schema schema;  // The schema at the end of the range.
  std::vector<CommitRows> commits;

  // The range had no start and the earliest versions have expired, so the first commit adds all the
  // rows of its version.
  bool lacks_early_history = false;
};

// Fails if the range is invalid, or needs a version that has expired.
ChangePlan PlanChanges(const Table& table, const ChangeRange& range);

}  // namespace tarn::table
