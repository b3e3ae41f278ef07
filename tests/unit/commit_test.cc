// Tests the three outcomes of a commit (done, conflict, unknown) against a catalog that misbehaves.

#include "format/iceberg/iceberg.h"
#include "format/table/history/versions.h"
#include "io/storage/local/store.h"
#include "support/no_engine.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using table::CommitOutcome;
using testing::StartsWith;

// A catalog entry in memory that can lose a request or a reply, or become unreachable.
struct Pointer final : table::MetadataPointer {
  std::optional<std::string> Current() override {
    if (unreachable) Fail(sqlstate::kIo, "unreachable");
    return current;
  }

  CommitOutcome Swap(const std::optional<std::string>& expected, const std::string& next) override {
    const bool lost = std::exchange(lose_request, false);
    const bool done = !lost && expected == current;
    if (done) current = next;
    const bool silent = std::exchange(lose_reply, false) || lost;
    if (const auto action = std::exchange(after_swap, nullptr)) action();
    if (silent) return CommitOutcome::kUnknown;
    return done ? CommitOutcome::kDone : CommitOutcome::kConflict;
  }

  std::optional<std::string> current;
  bool lose_request = false;
  bool lose_reply = false;
  bool unreachable = false;
  std::function<void()> after_swap;
};

class Commit : public testing::Test {
 protected:
  void SetUp() override {
    table::PendingFiles none(*store_);
    iceberg::Stage(registration_, "t", {{{0, "id", {table::TypeId::kLong}}}})
        ->committer()
        .Commit({}, none);
  }

  table::TablePtr Load() {
    return iceberg::Load(registration_,
                         iceberg::ReadMetadataFile(*store_, pointer_->current.value()));
  }

  void Add(const table::TablePtr& table, const std::string& name,
           const table::Predicate& read = table::Predicate::False()) {
    table::PendingFiles files(*store_);
    files.Write(name, "rows");
    table->committer().Commit(
        {.files = {.added = {{name, 4, 10, {{1, {Int128{0}, Int128{9}}}}, table->spec()}}},
         .read = read},
        files);
  }

  // Each file, with its first row id.
  Lines Contents() {
    const table::TablePtr table = Load();
    Lines files;
    for (const auto& file : table::CurrentFiles(*table, table->schema())) {
      EXPECT_TRUE(store_->Stat(file->path));
      files.push_back(Format("{}@{}", file->path, file->first_row_id.value()));
    }
    return files;
  }

  Workspace workspace_;
  std::shared_ptr<storage::ObjectStore> store_ = storage::MakeLocalStore();
  std::shared_ptr<Pointer> pointer_ = std::make_shared<Pointer>();
  iceberg::IcebergRegistration registration_{
      {store_, std::make_shared<NoEngine>()}, iceberg::MakePointerPublisher(store_, pointer_), "t"};
};

TEST_F(Commit, ABlindAppendBuildsOnTheWinner) {
  const table::TablePtr old = Load();
  Add(old, "a");
  Add(old, "b");
  EXPECT_EQ(Contents(), (Lines{"a@0", "b@10"}));
  EXPECT_EQ(table::Ancestry(*Load(), Load()->current()).size(), 2);
}

TEST_F(Commit, AChangeThatReadTheTableLosesAndLeavesNoFile) {
  const table::TablePtr old = Load();
  Add(old, "a");
  const auto files = FilesUnder(".");
  EXPECT_THAT(ErrorOf([&] { Add(old, "b", {table::Predicate::Op::kEqual, 1, Int128{9}}); }),
              StartsWith("[40001]"));
  EXPECT_EQ(FilesUnder("."), files);
}

TEST_F(Commit, AChangeThatReadOtherRowsBuildsOnTheWinner) {
  const table::TablePtr old = Load();
  Add(old, "a");
  Add(old, "b", {table::Predicate::Op::kEqual, 1, Int128{10}});
  EXPECT_EQ(Contents(), (Lines{"a@0", "b@10"}));
}

TEST_F(Commit, ARemovalHoldsThoughTheWinnerMergedItsManifestButNotTwice) {
  Add(Load(), "a");
  Add(Load(), "b");
  Add(Load(), "c");
  const table::TablePtr old = Load();
  const auto remove = [&](size_t file) {
    table::PendingFiles none(*store_);
    old->committer().Commit({.intent = {.changes_rows = false},
                             .files = {.removed = {table::CurrentFiles(*old, {})[file]}},
                             .read = table::Predicate::False()},
                            none);
  };
  remove(0);
  remove(1);
  EXPECT_EQ(Contents(), Lines{"c@20"});
  EXPECT_THAT(ErrorOf([&] { remove(1); }), StartsWith("[40001]"));
}

TEST_F(Commit, AWriteWhoseFilesVacuumMayTakeForOrphansFails) {
  table::PendingFiles files(*store_);
  files.Write("a", "rows");
  Age("a", std::chrono::days(3));
  EXPECT_THAT(ErrorOf([&] {
                Load()->committer().Commit({.files = {.added = {{"a", 4, 10, {}, Load()->spec()}}}},
                                           files);
              }),
              StartsWith("[55000]"));
  EXPECT_EQ(Load()->current(), nullptr);
}

TEST_F(Commit, ALostReplyCommitsOnce) {
  pointer_->lose_reply = true;
  Add(Load(), "a");
  EXPECT_EQ(Contents(), Lines{"a@0"});
}

TEST_F(Commit, ALostReplyCommitsOnceThoughAnotherWriterFollowed) {
  pointer_->lose_reply = true;
  pointer_->after_swap = [&] { Add(Load(), "b"); };
  Add(Load(), "a");
  EXPECT_EQ(Contents(), (Lines{"a@0", "b@10"}));
}

TEST_F(Commit, ALostRequestIsSentAgain) {
  pointer_->lose_request = true;
  Add(Load(), "a");
  EXPECT_EQ(Contents(), Lines{"a@0"});
}

TEST_F(Commit, ALostRequestThatAnotherWriterBeatIsAConflict) {
  pointer_->lose_request = true;
  pointer_->after_swap = [&] { Add(Load(), "b"); };
  Add(Load(), "a");
  EXPECT_EQ(Contents(), (Lines{"b@0", "a@10"}));
}

TEST_F(Commit, AnOutcomeThatCannotBeLearnedRemovesNoFile) {
  pointer_->lose_reply = true;
  pointer_->unreachable = true;
  EXPECT_THAT(ErrorOf([&] { Add(Load(), "a"); }), StartsWith("[40003]"));
  EXPECT_EQ(Contents(), Lines{"a@0"});
}

}  // namespace
}  // namespace tarn::test
