// Tests that when any storage call fails, the error says why and the table is unchanged.

#include "support/faulty_store.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

std::string ApplySql(const std::string& values) {
  return Format(
      "AUTO CDC INTO t FROM (VALUES {}) e(id, v, lsn) KEYS (id) IGNORE NULL UPDATES "
      "APPLY AS DELETE WHEN v = 'delete' SEQUENCE BY lsn",
      values);
}

struct Case {
  std::string sql;
  std::string table;
  Lines after;
};

void FailEveryCall(const Case& test, const std::string& format, bool dies) {
  const auto store = std::make_shared<FaultyStore>();
  Workspace workspace({.store = store}, format);
  workspace.Run("CREATE TABLE t (id INT, v STRING, lsn INT)");
  workspace.Run(ApplySql("(1, 'a', 1), (2, 'b', 1), (3, 'c', 1), (4, 'delete', 5)"));
  workspace.Run(ApplySql("(3, 'd', 2)"));
  workspace.Run(Format("CREATE TABLE copy (id INT PRIMARY KEY, v STRING) PARTITIONED BY {}",
                       format == "delta"
                           ? "(v) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')"
                           : "(truncate(5, id)) TBLPROPERTIES ('format-version' = '2')"));
  workspace.Run("INSERT INTO copy VALUES (1, 'old'), (8, 'gone'), (9, 'kept')");
  workspace.Run("DELETE FROM copy WHERE id = 8");
  const auto state = [&] {
    return std::tuple(workspace.Rows("SHOW TABLES"), workspace.Rows("FROM t ORDER BY id"),
                      workspace.Rows("FROM copy ORDER BY id"));
  };
  const auto before = state();

  int call = 0;
  for (;; ++call) {
    SCOPED_TRACE(Format("{}, failing call {}", test.sql, call));
    const auto files = StoredFiles();
    // The calls that load the table are to fail too.
    workspace.Reopen();
    workspace.session();
    store->FailAt(call, dies);
    const std::string error = ErrorOf([&] { workspace.Run(test.sql); });
    if (!store->failed()) break;
    store->StopFailing();
    // A Delta commit is verified after it is published, and stands even if that check fails.
    if (format == "delta" && (dies ? error.starts_with("[40003]") : error == "no error")) break;
    ASSERT_THAT(error, AllOf(StartsWith("[53100]"), HasSubstr("No space left")));
    ASSERT_EQ(state(), before);
    if (!dies) ASSERT_EQ(StoredFiles(), files);
  }
  store->StopFailing();
  EXPECT_GT(call, format == "delta" ? 3 : 10);  // Delta has no manifests to write
  EXPECT_EQ(workspace.Rows(Format("SELECT id, v FROM {} ORDER BY id", test.table)), test.after);
}

std::vector<Case> Cases() {
  return {
      {ApplySql("(1, NULL, 3), (2, 'delete', 3), (4, 'late', 3), (5, 'e', 3)"),
       "t",
       {"1 | a", "3 | d", "5 | e"}},
      {"INSERT INTO copy VALUES (5, 'e')", "copy", {"1 | old", "5 | e", "9 | kept"}},
      {"MERGE INTO copy USING t ON copy.id = t.id WHEN MATCHED THEN UPDATE SET v = t.v WHEN NOT "
       "MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE THEN DELETE",
       "copy",
       {"1 | a", "2 | b", "3 | d"}},
      {"DELETE FROM t WHERE id = 2", "t", {"1 | a", "3 | d"}},
      {"INSERT OVERWRITE t VALUES (7, 'g', 1)", "t", {"7 | g"}},
      {"OPTIMIZE copy", "copy", {"1 | old", "9 | kept"}},
      {"RESTORE TABLE t TO VERSION AS OF 1", "t", {"1 | a", "2 | b", "3 | c"}},
      {"CREATE TABLE made AS FROM t WHERE id = 3", "made", {"3 | d"}},
      {"INSERT INTO copy WITH ('mode' = 'merge-on-read', 'change_type_column' = '_change_type') "
       "SELECT id, v, _change_type, _change_ordinal FROM CHANGES(t)",
       "copy",
       {"1 | a", "2 | b", "3 | d", "9 | kept"}},
  };
}

using Faults = OnBothFormats;
INSTANTIATE_TEST_SUITE_P(Both, Faults, testing::ValuesIn(kFormats), FormatName);

TEST_P(Faults, AFailedCallChangesNothingAndLeavesNoFile) {
  for (const Case& test : Cases()) FailEveryCall(test, GetParam(), false);
}

TEST_P(Faults, DyingAtAnyCallChangesNothing) {
  for (const Case& test : Cases()) FailEveryCall(test, GetParam(), true);
}

TEST(DeltaLog, ACommitWhoseReplyIsLostKeepsItsFilesAndLandsOnce) {
  const auto store = std::make_shared<FaultyStore>();
  Workspace workspace({.store = store}, "delta");
  workspace.Run("CREATE TABLE t (id INT)");
  store->LoseReplies();
  workspace.Run("INSERT INTO t VALUES (1), (2)");
  workspace.Run("DELETE FROM t WHERE id = 2");
  EXPECT_EQ(workspace.Rows("FROM t"), Lines{"1"});
}

TEST_P(Faults, AVacuumThatDiesAtAnyCallLeavesTheTableWhole) {
  const auto store = std::make_shared<FaultyStore>();
  bool finished = false;
  for (int call = 0; !finished; ++call) {
    Workspace workspace({.store = store}, GetParam());
    workspace.Run(ApplySql("(1, 'a', 1), (2, 'b', 1)"));
    workspace.Run(ApplySql("(1, 'c', 2), (2, 'delete', 2)"));
    store->FailAt(call, true);
    finished = ErrorOf([&] { workspace.Run("VACUUM t RETAIN 0 HOURS"); }) == "no error";
    store->StopFailing();
    workspace.Run(ApplySql("(2, 'b', 1)"));
    ASSERT_EQ(workspace.Rows("SELECT id, v FROM t"), Lines{"1 | c"}) << call;
    ASSERT_EQ(ErrorOf([&] { workspace.Rows("FROM CHANGES(t)"); }), "no error") << call;
  }
}

}  // namespace
}  // namespace tarn::test
