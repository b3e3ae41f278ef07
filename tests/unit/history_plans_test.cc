// Tests the planning of version expiry and of change feeds, over a scripted table history.

#include "format/table/history/change_plan.h"
#include "format/table/history/retention.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A table that has only a history. Version n has the id n, and was committed at n seconds.
class ScriptedTable final : public table::Table, public table::History {
 public:
  // The data files of one version. Each file has ten rows, and maps to how many of its first rows
  // are deleted.
  using Contents = std::map<std::string, int>;

  explicit ScriptedTable(std::vector<Contents> contents)
      : Table({.name = "t"}), contents_(std::move(contents)) {
    for (int64_t n = 1; n <= std::ssize(contents_); ++n) {
      versions_.push_back({.id = n,
                           .number = n,
                           .timestamp_ms = n * 1'000,
                           .parent_id = n > 1 ? std::optional(n - 1) : std::nullopt,
                           .is_first = n == 1});
    }
    SetRef(table::kMainBranch, {.version_id = versions_.back().id});
  }

  table::Settings& mutable_settings() { return mutable_members().settings.held; }
  void SetRef(const std::string& name, const table::Ref& ref) { refs_[name] = ref; }
  void ExpireOldest() { versions_.erase(versions_.begin()); }
  void MarkAsCompaction(int64_t id) { compactions_.insert(id); }

  const History& history() const override { return *this; }
  const std::vector<table::Version>& versions() const override { return versions_; }
  const std::map<std::string, table::Ref>& refs() const override { return refs_; }
  const table::Schema& SchemaOf(const table::Version&) const override { return schema(); }

  const table::Version* FindRef(const std::string& ref) const override {
    return &*std::ranges::find(versions_, refs_.at(ref).version_id, &table::Version::id);
  }

  table::VersionRecord RecordOf(const table::Version& version) const override {
    const bool removes_files = std::ranges::any_of(
        At(version.id - 1), [&](const auto& file) { return !At(version.id).contains(file.first); });
    return {.changes_rows = !compactions_.contains(version.id), .removes_files = removes_files};
  }

  std::vector<table::FileChange> Diff(const table::Version* from, const table::Version& to,
                                      const table::Schema&) const override {
    std::map<std::string, table::FileChange> by_path;
    for (const auto& [path, deleted] : At(from != nullptr ? from->id : 0))
      by_path[path].before = std::make_shared<File>(path, deleted);
    for (const auto& [path, deleted] : At(to.id))
      by_path[path].after = std::make_shared<File>(path, deleted);
    std::vector<table::FileChange> changes;
    for (const auto& [path, change] : by_path) {
      if (!change.before || !change.after ||
          change.before->deleted_count != change.after->deleted_count)
        changes.push_back(change);
    }
    return changes;
  }

  std::vector<table::LiveFilePtr> ChangeFiles(const table::Version&,
                                              const table::Schema&) const override {
    return {};
  }

  // Planning needs none of these.
  const table::Committer& committer() const override { Refuse(); }
  table::TablePtr OnBranch(const std::string&) const override { Refuse(); }
  table::TablePtr Reload() const override { Refuse(); }
  bool IsAncestor(int64_t) const override { Refuse(); }
  table::Extent Measure(const table::Version&) const override { Refuse(); }
  std::vector<table::LiveFilePtr> Files(const table::Version&, const table::Schema&,
                                        const table::Predicate&) const override {
    Refuse();
  }
  const table::Version* FindAt(int64_t) const override { Refuse(); }
  std::vector<table::DataFile> DeleteFiles(const table::Version&) const override { Refuse(); }
  std::set<std::string> Paths(std::span<const table::Version>) const override { Refuse(); }
  table::UnlistedFile Classify(const std::string&) const override { Refuse(); }

 private:
  struct File final : table::LiveFile {
    File(const std::string& name, int deleted) : LiveFile({.path = name, .row_count = 10}) {
      deleted_count = deleted;
    }

    table::Positions ReadDeletes() const override {
      return table::Positions::Below(deleted_count.value_or(0));
    }
  };

  [[noreturn]] static void Refuse() { Fail(sqlstate::kInternal, "This is only a history"); }

  Contents At(int64_t id) const { return id == 0 ? Contents() : contents_.at(id - 1); }

  std::vector<Contents> contents_;
  std::vector<table::Version> versions_;
  std::map<std::string, table::Ref> refs_;
  std::set<int64_t> compactions_;
};

// The versions that expire when the time is ten seconds.
std::set<int64_t> ExpiredIds(const table::Table& table, const table::Retention& retention) {
  return table::PlanExpiry(table, 10'000, retention).metadata.expired;
}

ScriptedTable FourVersions() { return ScriptedTable(std::vector<ScriptedTable::Contents>(4)); }

TEST(Retention, VersionsPastTheAgeExpireButNeverTheCurrentOne) {
  EXPECT_THAT(ExpiredIds(FourVersions(), {}), IsEmpty());
  EXPECT_THAT(ExpiredIds(FourVersions(), {.max_age_ms = 7'500}), ElementsAre(1, 2));
  EXPECT_THAT(ExpiredIds(FourVersions(), {.max_age_ms = 0}), ElementsAre(1, 2, 3));
}

TEST(Retention, TheHigherOfTheTwoMinimumsIsKept) {
  ScriptedTable table = FourVersions();
  table.mutable_settings().min_versions = 2;
  EXPECT_THAT(ExpiredIds(table, {.max_age_ms = 0, .min_versions = 1}), ElementsAre(1, 2));
  EXPECT_THAT(ExpiredIds(table, {.max_age_ms = 0, .min_versions = 3}), ElementsAre(1));
}

TEST(Retention, AVersionThatAgesOnceReplacedLastsAsLongAsItsChildIsYoung) {
  ScriptedTable table = FourVersions();
  table.mutable_settings().ages_once_replaced = true;
  EXPECT_THAT(ExpiredIds(table, {.max_age_ms = 7'500}), ElementsAre(1));
}

TEST(Retention, ATagKeepsItsOneVersionUntilTheTagItselfExpires) {
  ScriptedTable table = FourVersions();
  table.SetRef("tag", {.version_id = 2, .is_branch = false});
  EXPECT_THAT(ExpiredIds(table, {.max_age_ms = 0}), ElementsAre(1, 3));

  table.mutable_settings().max_ref_age_ms = 1;
  const table::Change change = table::PlanExpiry(table, 10'000, {.max_age_ms = 0});
  EXPECT_THAT(change.metadata.expired, ElementsAre(1, 2, 3));
  EXPECT_THAT(change.metadata.refs, ElementsAre(testing::Key("tag")));
  EXPECT_TRUE(change.intent.expires);
}

TEST(Retention, ABranchsOwnAgeOverridesTheStatements) {
  ScriptedTable table = FourVersions();
  table.SetRef("branch", {.version_id = 3, .max_version_age_ms = 8'500});
  EXPECT_THAT(ExpiredIds(table, {.max_age_ms = 0}), ElementsAre(1));
}

TEST(Retention, AVersionThatWasRolledBackLastsOnlyWhileItIsYoung) {
  ScriptedTable table = FourVersions();
  table.SetRef(table::kMainBranch, {.version_id = 1});
  EXPECT_THAT(ExpiredIds(table, {.max_age_ms = 6'500}), ElementsAre(2, 3));
}

TEST(Retention, AVersionWhoseExpiryWouldFreeNoFileStaysAsLongAsItsRecord) {
  ScriptedTable table({{{"a", 0}}, {{"b", 0}}, {{"b", 0}, {"c", 0}}});
  table.mutable_settings().ages_once_replaced = true;
  table.mutable_settings().min_record_age_ms = 60'000;
  EXPECT_THAT(ExpiredIds(table, {.max_age_ms = 0}), ElementsAre(1));
  EXPECT_THAT(ExpiredIds(table, {.max_age_ms = 0, .spares_whole_versions = false}),
              ElementsAre(1, 2));
}

// Each commit as its version, then the number of rows that leave or join each file.
Lines PlannedChanges(const table::Table& table, const table::ChangeRange& range) {
  const auto describe = [](char sign, const std::vector<table::FileRows>& side) {
    std::string text;
    for (const auto& [file, only] : side)
      text += Format(" {}{}{}", sign, only ? only->size() : file->ReadLive().size(), file->path);
    return text;
  };
  Lines commits;
  for (const table::CommitRows& commit : table::PlanChanges(table, range).commits) {
    commits.push_back(Format("{}:{}{}", commit.version.id, describe('-', commit.removed),
                             describe('+', commit.added)));
  }
  return commits;
}

// Adds a file, adds another, deletes three rows of the first, and then deletes the rest of it.
ScriptedTable EditedTable() {
  return ScriptedTable({{{"a", 0}}, {{"a", 0}, {"b", 0}}, {{"a", 3}, {"b", 0}}, {{"b", 0}}});
}

TEST(ChangePlan, EachCommitGivesOnlyTheRowsThatItAddedOrRemoved) {
  EXPECT_THAT(PlannedChanges(EditedTable(), {}),
              ElementsAre("1: +10a", "2: +10b", "3: -3a", "4: -7a"));
}

TEST(ChangePlan, BothEndsOfARangeAreIncluded) {
  EXPECT_THAT(PlannedChanges(EditedTable(), {.start_version = 2, .end_version = 3}),
              ElementsAre("2: +10b", "3: -3a"));
  EXPECT_THAT(PlannedChanges(EditedTable(), {.start_ms = 2'000, .end_ms = 3'000}),
              ElementsAre("2: +10b", "3: -3a"));
}

TEST(ChangePlan, NetChangesLeaveOutRowsThatCameAndWent) {
  EXPECT_THAT(PlannedChanges(EditedTable(), {.is_net = true}),
              ElementsAre("1:", "2:", "3:", "4: +10b"));
}

TEST(ChangePlan, ACompactionChangesNoRows) {
  ScriptedTable table({{{"a", 0}}, {{"b", 0}}});
  table.MarkAsCompaction(2);
  EXPECT_THAT(PlannedChanges(table, {}), ElementsAre("1: +10a", "2:"));
}

TEST(ChangePlan, TheOldestVersionStandsForExpiredOnesUnlessTheRangeStartsThere) {
  ScriptedTable table = EditedTable();
  table.ExpireOldest();
  EXPECT_THAT(PlannedChanges(table, {}), ElementsAre("2: +10a +10b", "3: -3a", "4: -7a"));
  EXPECT_TRUE(table::PlanChanges(table, {}).lacks_early_history);
  EXPECT_THAT(ErrorOf([&] { table::PlanChanges(table, {.start_version = 2}); }),
              HasSubstr("the version before it is gone"));
}

TEST(ChangePlan, AReversedOrMixedRangeIsRefused) {
  EXPECT_THAT(
      ErrorOf([] { PlannedChanges(EditedTable(), {.start_version = 3, .end_version = 2}); }),
      HasSubstr("after its end"));
  EXPECT_THAT(ErrorOf([] { PlannedChanges(EditedTable(), {.start_version = 1, .end_ms = 3'000}); }),
              HasSubstr("both versions or both times"));
}

}  // namespace
}  // namespace tarn::test
