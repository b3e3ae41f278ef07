#include "format/table/conflicts.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/time.h"
#include "format/table/files/statistics.h"
#include "format/table/history/versions.h"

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

bool HasSameLayout(const Table& base, const Table& winner) {
  return winner.uuid() == base.uuid() && winner.schema() == base.schema() &&
         winner.spec()->id == base.spec()->id;
}

// Whether the two tables ask the same of a writer. Statistics and flow state ask nothing.
bool HasSameRules(const Table& base, const Table& winner) {
  const auto rules = [](const Table& table) {
    Properties properties = table.properties();
    std::erase_if(properties,
                  [](const auto& property) { return property.first.starts_with("tarn."); });
    const Settings& settings = table.settings();
    return std::tuple(std::move(properties), table.description().protocol, settings.checks,
                      settings.generated, settings.no_new_rows);
  };
  return rules(base) == rules(winner);
}

using Paths = std::set<std::string_view>;

Paths TouchedBy(const Change& change) {
  Paths touched;
  for (const RowDeletes& deletes : change.files.deleted) touched.insert(deletes.file->path);
  for (const LiveFilePtr& file : change.files.removed) touched.insert(file->path);
  return touched;
}

// Whether the two versions differ in one of the `touched` files, or in a file that `read` may
// match.
bool Overlaps(const Table& table, const Version* from, const Version& to, const Paths& touched,
              const Predicate& read) {
  return std::ranges::any_of(
      table.history().Diff(from, to, table.schema()), [&](const FileChange& difference) {
        const LiveFile& file = difference.after ? *difference.after : *difference.before;
        return touched.contains(file.path) || MayMatch(read, file);
      });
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

CommitConflict::CommitConflict(const Table& table)
    : Error(sqlstate::kCommitConflict,
            Format("Another writer changed table {}, and nothing was committed", table.name())),
      state_folder_(table.current() != nullptr ? StateFolder(table) : "") {}

void FailConflict(const Table& table) { throw CommitConflict(table); }

void FailUnknown(const Table& table, const std::string& path, const std::string& cause) {
  Fail(sqlstate::kCommitUnknown,
       "It is not known whether the commit to {} happened. No file was removed. Look at the table "
       "before running the statement again; the commit's own file is '{}'.{}",
       table.name(), path, cause.empty() ? "" : " Cause: " + cause);
}

bool CanRebase(const Table& base, const Table& winner, const Change& change) {
  if ((change.state || change.intent.purges) && !HasSameHead(base, winner)) return false;
  if (!change.metadata.empty() || !HasSameLayout(base, winner)) return false;
  const Paths touched = TouchedBy(change);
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
  return !Overlaps(winner, from, *winner.current(), touched, change.read);
}

bool CanRebaseByMapping(const Table& base, const Table& winner, const Change& change) {
  MetadataEdits edits = change.metadata;
  edits.properties.erase(kStatisticsKey);
  if (base.current() == nullptr || !edits.empty() || change.intent.restores ||
      !HasSameLayout(base, winner) || !HasSameRules(base, winner))
    return false;
  const std::vector<const Version*> chain = Ancestry(winner, winner.current());
  auto from = std::ranges::find(chain, base.current()->id, &Version::id);
  if (from == chain.end()) return false;
  const Paths touched = change.intent.changes_rows ? TouchedBy(change) : Paths();
  // Each run of commits that change rows is compared as a whole.
  const auto run_overlaps = [&](auto last) {
    return last != from && (!touched.empty() || !change.read.is_false()) &&
           Overlaps(winner, *from, **last, touched, change.read);
  };
  for (auto next = from + 1; next != chain.end(); ++next) {
    const VersionRecord record = winner.history().RecordOf(**next);
    // A compaction that began before a purge may have copied the rows that were purged.
    if (record.replaces ||
        (record.purges && !change.intent.changes_rows && !change.files.added.empty()))
      return false;
    if (record.changes_rows) continue;
    if (run_overlaps(next - 1)) return false;
    from = next;
  }
  return !run_overlaps(chain.end() - 1);
}

}  // namespace tarn::table
