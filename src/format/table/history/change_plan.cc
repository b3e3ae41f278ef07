#include "format/table/history/change_plan.h"

#include <algorithm>

#include "base/error.h"
#include "base/time.h"
#include "format/table/history/versions.h"

namespace tarn::table {
namespace {

// A version and its ancestors, oldest first.
using VersionChain = std::vector<const Version*>;

void CheckBounds(const Table& table, const ChangeRange& range) {
  if ((range.start_version || range.end_version) && (range.start_ms || range.end_ms)) {
    Fail(sqlstate::kBadParameter, "The bounds of CHANGES must be both versions or both times. {}",
         DescribeVersions(table));
  }
  if (range.start_ms && range.end_ms && *range.start_ms > *range.end_ms) {
    Fail(sqlstate::kBadParameter, "The start of CHANGES, {}, is after its end, {}. {}",
         FormatMillis(*range.start_ms), FormatMillis(*range.end_ms), DescribeVersions(table));
  }
}

VersionChain ChainToEnd(const Table& table, const ChangeRange& range) {
  VersionChain chain =
      Ancestry(table, range.end_version ? &GetVersion(table, *range.end_version) : table.current());
  const int64_t end_ms = range.end_ms ? LatestTimestampBy(table, *range.end_ms) : INT64_MAX;
  while (!chain.empty() && chain.back()->timestamp_ms > end_ms) {
    if (chain.size() == 1 && !chain.back()->is_first) {
      Fail(sqlstate::kBadParameter, "The history of {} up to {} is gone. {}", table.name(),
           FormatMillis(*range.end_ms), DescribeVersions(table));
    }
    chain.pop_back();
  }
  return chain;
}

size_t FindStart(const Table& table, const ChangeRange& range, const VersionChain& chain) {
  if (range.start_ms) {
    const auto reached = [&](const Version* v) { return v->timestamp_ms >= *range.start_ms; };
    return std::ranges::find_if(chain, reached) - chain.begin();
  }
  if (!range.start_version) return 0;
  const Version& start = GetVersion(table, *range.start_version);
  if (const auto found = std::ranges::find(chain, &start); found != chain.end()) {
    return found - chain.begin();
  }
  const bool reversed =
      !chain.empty() && std::ranges::count(Ancestry(table, &start), chain.back()) > 0;
  Fail(sqlstate::kBadParameter, "The start of CHANGES, version {} of {}, is {} its end. {}",
       *range.start_version, table.name(), reversed ? "after" : "not an ancestor of",
       DescribeVersions(table));
}

void AddDifference(std::vector<FileRows>& rows, const LiveFilePtr& file, Positions positions,
                   const Positions& excluded) {
  positions.Remove(excluded);
  if (!positions.empty()) rows.push_back({file, std::make_shared<Positions>(std::move(positions))});
}

void AddFileChange(RowDifference& commit, const FileChange& change) {
  if (!change.before) {
    commit.added.push_back({change.after});
  } else if (!change.after) {
    commit.removed.push_back({change.before});
  } else {
    const Positions before = change.before->ReadDeletes();
    const Positions after = change.after->ReadDeletes();
    AddDifference(commit.removed, change.before, after, before);
    AddDifference(commit.added, change.after, before, after);
  }
}

}  // namespace

RowDifference DiffRows(const Table& table, const Version* from, const Version& to,
                       const Schema& schema) {
  RowDifference difference;
  for (const FileChange& change : table.history().Diff(from, to, schema))
    AddFileChange(difference, change);
  return difference;
}

bool AllRowsDiffer(const RowDifference& rows, std::span<const Field> columns) {
  const auto none_may_match = [](std::span<const FileRows> side, const Predicate& predicate) {
    return std::ranges::none_of(
        side, [&](const FileRows& one) { return MayMatch(predicate, *one.file); });
  };
  return std::ranges::any_of(columns, [&](const Field& column) {
    if (column.type.id >= TypeId::kVariant || column.type.is_float()) return false;
    Literal lowest;
    for (const FileRows& added : rows.added) {
      const auto stats = added.file->stats.find(column.id);
      if (stats == added.file->stats.end() || IsNull(stats->second.lower)) return false;
      if (IsNull(lowest) || stats->second.lower < lowest) lowest = stats->second.lower;
    }
    using Op = Predicate::Op;
    return !IsNull(lowest) &&
           none_may_match(rows.added, {Op::kLess, column.id, lowest, column.type.id}) &&
           none_may_match(rows.removed, {Op::kGreaterOrEqual, column.id, lowest, column.type.id}) &&
           none_may_match(rows.removed, {Op::kIsNull, column.id});
  });
}

CommitRows RowsOfCommit(const Table& table, const Version* before, const Version& version,
                        const Schema& schema) {
  CommitRows commit{{}, version, 0, table.history().ChangeFiles(version, schema)};
  if (commit.change_files.empty() &&
      (version.is_first || table.history().RecordOf(version).changes_rows))
    static_cast<RowDifference&>(commit) = DiffRows(table, before, version, schema);
  return commit;
}

ChangePlan PlanChanges(const Table& table, const ChangeRange& range) {
  CheckBounds(table, range);
  const VersionChain chain = ChainToEnd(table, range);
  const size_t start = FindStart(table, range, chain);

  ChangePlan plan;
  const bool open_end = !range.end_version && !range.end_ms;
  plan.schema =
      open_end || chain.empty() ? table.schema() : table.history().SchemaOf(*chain.back());
  const bool has_start = range.start_version || range.start_ms;
  const bool lacks_first_parent = start == 0 && !chain.empty() && !chain.front()->is_first;
  plan.lacks_early_history = lacks_first_parent && !has_start;
  if (lacks_first_parent && has_start &&
      (range.is_net || table.history().ChangeFiles(*chain.front(), {}).empty())) {
    Fail(sqlstate::kBadParameter,
         "The changes in version {} of {} are unknown, because the version before it is gone. "
         "Start later, or give no start to begin with the rows of that version. {}",
         Label(*chain.front()), table.name(), DescribeVersions(table));
  }
  const auto before = [&](size_t i) { return i == 0 ? nullptr : chain[i - 1]; };
  for (size_t i = start; i < chain.size(); ++i) {
    CommitRows& commit = plan.commits.emplace_back(CommitRows{{}, *chain[i]});
    RowDifference& rows = commit;
    if (range.is_net) {
      if (i + 1 == chain.size()) rows = DiffRows(table, before(start), *chain[i], plan.schema);
    } else if (i == 0 && plan.lacks_early_history) {
      rows = DiffRows(table, nullptr, *chain[i], plan.schema);
    } else {
      commit = RowsOfCommit(table, before(i), *chain[i], plan.schema);
    }
    commit.ordinal = static_cast<int>(i - start);
  }
  return plan;
}

}  // namespace tarn::table
