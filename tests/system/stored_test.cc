// Tests tables whose files have been moved, damaged, or written by a later release.

#include "base/json.h"
#include "catalog/sqlite/connection.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class Stored : public testing::Test {
 protected:
  void SetUp() override {
    Apply("(1, 'a', 1), (2, 'b', 1), (3, 'c', 1)");
    Apply("(1, 'x', 2), (2, 'delete', 2)");
  }

  void Apply(const std::string& values) {
    workspace_.Run(
        Format("AUTO CDC INTO t FROM (VALUES {}) e(id, v, lsn) KEYS (id) APPLY AS DELETE "
               "WHEN v = 'delete' SEQUENCE BY lsn COLUMNS id, v",
               values));
  }

  // The last of the table's files whose name holds `part`.
  static std::string File(const std::string& part) {
    std::string found;
    for (const std::string& path : FilesUnder("warehouse")) {
      if (path.find(part) != std::string::npos) found = path;
    }
    return found;
  }

  static std::string StateOf(int version) {
    for (const std::string& path : FilesUnder("warehouse/default/t/_tarn")) {
      if (path.ends_with(".json") && ParseJson(ReadFile(path))["commit"] == version) return path;
    }
    return "none";
  }

  // A table's files never change, so only a new process notices an edit.
  void Edit(const std::string& path, const std::function<void(Json&)>& edit) {
    workspace_.Reopen();
    Json json = ParseJson(ReadFile(path));
    edit(json);
    WriteFile(path, json.dump());
  }

  std::string ReadError() {
    return ErrorOf([&] { workspace_.Rows("FROM t"); });
  }
  std::string ApplyError() {
    return ErrorOf([&] { Apply("(2, 'b', 1)"); });
  }

  Workspace workspace_;
};

TEST_F(Stored, AMovedTableIsReadWhereItLies) {
  std::filesystem::rename("warehouse/default/t", "it's [moved]");
  workspace_.Reopen();
  EXPECT_EQ(workspace_.Rows("FROM 'it''s [moved]' ORDER BY id"), (Lines{"1 | x", "3 | c"}));
  EXPECT_EQ(workspace_.Value("SELECT count(*) FROM iceberg.`./it's [moved]` VERSION AS OF 1"), "3");
  EXPECT_EQ(workspace_.Value("SELECT count(*) FROM CHANGES('it''s [moved]', 2)"), "3");
  EXPECT_THAT(ReadError(), AllOf(StartsWith("[58P01]"), HasSubstr("metadata.json")));
}

TEST_F(Stored, AVersionHintChoosesTheMetadata) {
  WriteFile("warehouse/default/t/metadata/version-hint.text", "0\n");
  Result result = workspace_.Run("SELECT count(*) FROM 'warehouse/default/t'");
  EXPECT_EQ(result.warnings(), Lines{});
  EXPECT_EQ(RowsOf(result), Lines{"3"});
}

TEST_F(Stored, AVersionHintThatLagsBehindNumberedFilesIsOvertaken) {
  std::filesystem::rename(File("/00000-"), "warehouse/default/t/metadata/v1.metadata.json");
  std::filesystem::rename(File("/00001-"), "warehouse/default/t/metadata/v2.metadata.json");
  WriteFile("warehouse/default/t/metadata/version-hint.text", "1");
  EXPECT_EQ(workspace_.Value("SELECT count(*) FROM 'warehouse/default/t'"), "2");
}

TEST_F(Stored, DamagedFilesAreNamed) {
  const std::string old_state = StateOf(1);
  for (const std::string& path : FilesUnder("warehouse/default/t")) {
    const std::string whole = ReadFile(path);
    WriteFile(path, whole.substr(0, 20));
    workspace_.Reopen();
    const std::string error = ErrorOf([&] {
      EXPECT_EQ(workspace_.Value("SELECT count(v) FROM CHANGES(t)"), "6");
      EXPECT_EQ(workspace_.Rows("FROM t ORDER BY id"), (Lines{"1 | x", "3 | c"}));
      Apply("(2, 'b', 1)");
    });
    const bool superseded = path.find("/00000-") != std::string::npos || path == old_state;
    EXPECT_THAT(error, HasSubstr(superseded ? "no error" : path));
    WriteFile(path, whole);
  }
}

TEST_F(Stored, MissingStateStopsAnApplyButNotARead) {
  std::filesystem::remove_all("warehouse/default/t/_tarn");
  EXPECT_THAT(ApplyError(), AllOf(StartsWith("[55000]"), HasSubstr("missing")));
  EXPECT_EQ(ReadError(), "no error");
}

TEST_F(Stored, StateDoesNotFitAfterARollback) {
  Edit(File("/00001-"), [](Json& metadata) {
    metadata["current-snapshot-id"] = metadata["snapshots"][0]["snapshot-id"];
    metadata["refs"]["main"]["snapshot-id"] = metadata["current-snapshot-id"];
  });
  EXPECT_THAT(ApplyError(), AllOf(StartsWith("[55000]"), HasSubstr("rolled back")));
  EXPECT_THAT(ErrorOf([&] { workspace_.Run("FROM CHANGES(t, 2)"); }), HasSubstr("after its end"));
}

TEST_F(Stored, AFeedWhoseEarlyHistoryExpiredBeginsWithTheOldestRows) {
  Edit(File("/00001-"), [](Json& metadata) { metadata["snapshots"].erase(0); });
  EXPECT_EQ(workspace_.Rows("SELECT *, _change_type FROM CHANGES(t) ORDER BY id"),
            (Lines{"1 | x | INSERT", "3 | c | INSERT"}));
  EXPECT_THAT(ErrorOf([&] { workspace_.Run("FROM CHANGES(t, 2)"); }), HasSubstr("is gone"));
  workspace_.Run("CREATE TABLE copy (PRIMARY KEY (id)) AS FROM t VERSION AS OF 2");
  EXPECT_THAT(ErrorOf([&] {
                workspace_.Run("INSERT INTO copy WITH ('mode' = 'merge-on-read') FROM CHANGES(t)");
              }),
              HasSubstr("lacks deletes"));
  EXPECT_EQ(ApplyError(), "no error");
}

TEST_F(Stored, FormatVersionsThatNoReleaseWroteAreRefused) {
  const auto is_refused = AllOf(StartsWith("[0A000]"), HasSubstr("older than any release"));
  Edit(StateOf(2), [](Json& state) { state["version"] = 1; });
  EXPECT_THAT(ApplyError(), is_refused);
  catalog::Sqlite("warehouse/catalog.db").Query("PRAGMA user_version = 1");
  workspace_.Reopen();
  EXPECT_THAT(ReadError(), is_refused);
}

TEST_F(Stored, LaterFormatVersionsAreRefused) {
  Edit(StateOf(2), [](Json& state) { state["version"] = 4; });
  EXPECT_THAT(ApplyError(), AllOf(StartsWith("[0A000]"), HasSubstr("newer Tarn")));
  Edit(File("/00001-"), [](Json& metadata) { metadata["format-version"] = 4; });
  EXPECT_THAT(ReadError(), HasSubstr("format version 4 is not supported"));
  catalog::Sqlite("warehouse/catalog.db").Query("PRAGMA user_version = 4");
  workspace_.Reopen();
  EXPECT_THAT(ReadError(), HasSubstr("newer Tarn"));
}

TEST_F(Stored, ADataFileIsNeverRewrittenAndTombstoneFilesStayFew) {
  const std::string first = workspace_.Value("SELECT _file FROM t WHERE id = 3");
  for (int i = 10; i < 50; ++i) Apply(Format("({0}, 'delete', 9), (1, 'v{0}', {0})", i));
  EXPECT_EQ(workspace_.Value("SELECT _file FROM t WHERE id = 3"), first);
  EXPECT_LE(ParseJson(ReadFile(StateOf(42)))["tombstones"].size(), 9);
  for (int i = 10; i < 50; i += 3) Apply(Format("({}, 'late', 8)", i));
  EXPECT_EQ(workspace_.Rows("FROM t ORDER BY id"), (Lines{"1 | v49", "3 | c"}));
}

TEST_F(Stored, FilesThatCannotMatchAreNotOpened) {
  const auto before = FilesUnder("warehouse/default/t/data");
  Apply("(100, 'far', 1), (101, 'away', 1)");
  for (const std::string& path : before) std::filesystem::remove(path);
  EXPECT_EQ(workspace_.Rows("SELECT v FROM t WHERE id = 100"), Lines{"far"});
  EXPECT_EQ(workspace_.Rows("SELECT id FROM t WHERE v IN ('away', 'zz') AND id > 3"), Lines{"101"});
  EXPECT_EQ(workspace_.Rows("SELECT v FROM t JOIN (VALUES (101)) k(id) USING (id)"), Lines{"away"});
  Apply("(100, 'near', 2)");
  EXPECT_THAT(ReadError(), StartsWith("[58P01]"));
}

TEST_F(Stored, PurgeRemovesOnlyTheTablesOwnFiles) {
  WriteFile("warehouse/default/t/notes.txt", "mine");
  workspace_.Run("DROP TABLE t PURGE");
  EXPECT_EQ(FilesUnder("warehouse/default"),
            std::set<std::string>{"warehouse/default/t/notes.txt"});
}

}  // namespace
}  // namespace tarn::test
