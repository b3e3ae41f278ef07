#pragma once

#include <optional>
#include <vector>

#include "format/table/table.h"

// Which rows a range of commits added and removed, worked out from metadata alone.
namespace tarn::table {

// Both ends are included; a missing one is open.
struct ChangeRange {
  std::optional<int64_t> start_version;
  std::optional<int64_t> end_version;
  std::optional<int64_t> start_ms;
  std::optional<int64_t> end_ms;
  bool is_net = false;  // only the difference between the two ends is wanted
};

// Rows that a rewrite merely carried over are on both sides.
struct RowDifference {
  std::vector<FileRows> removed;
  std::vector<FileRows> added;
};

// What turns `from`, or no rows if that is null, into `to`.
RowDifference DiffRows(const Table& table, const Version* from, const Version& to,
                       const Schema& schema);

struct CommitRows : RowDifference {
  Version version;
  int ordinal = 0;                        // its position in the plan
  std::vector<LiveFilePtr> change_files;  // in place of the difference
  int earlier = 0;                        // commits that a stream gave before this plan's
};

// What `version` did to the rows. `before` is its parent, or null if it has none or that is gone.
CommitRows RowsOfCommit(const Table& table, const Version* before, const Version& version,
                        const Schema& schema);

struct ChangePlan {
  Schema schema;  // of the range's end
  std::vector<CommitRows> commits;

  // The range had no start and early history is gone, so the first commit stands for all of it.
  bool lacks_early_history = false;
};

ChangePlan PlanChanges(const Table& table, const ChangeRange& range);

}  // namespace tarn::table
