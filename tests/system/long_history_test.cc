// Tests type 2 histories that are too long to replay in memory at once.

#include "base/text.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using LongHistory = OnBothFormats;
INSTANTIATE_TEST_SUITE_P(Both, LongHistory, testing::ValuesIn(kFormats), FormatName);

// The judge is a second warehouse, whose memory holds each history whole.
TEST_P(LongHistory, IsTheSameInWindowsAsWhole) {
  Workspace workspace({.memory_limit_bytes = 48 << 20}, GetParam());
  Session judge = Database({.warehouse = "judge"}).Connect();
  judge.Execute(Format("SET default_table_format = '{}'", GetParam()));
  const auto run = [&](const std::string& sql) {
    EXPECT_EQ(workspace.Run(sql).counts(), judge.Execute(sql).counts()) << sql;
    const char* digest = "SELECT count(*), sum(hash(t)) FROM t";
    Result judged = judge.Execute(digest);
    EXPECT_EQ(workspace.Rows(digest), RowsOf(judged)) << sql;
  };
  // Key 1 has short versions, and key 2 has versions and an unchanged value that outlast windows.
  const auto apply = [&](const std::string& sequences) {
    run(Format(R"(AUTO CDC INTO t FROM (
          SELECT id, if(id = 1, seq // 7, seq // 90000) AS a, if(seq % 50000 = 8, seq, NULL) AS b,
                 seq AS untracked, seq, id = 1 AND hash(seq) % 1000 = 0 AS gone
          FROM {} s(seq), (VALUES (1), (2)) k(id))
        KEYS (id) IGNORE NULL UPDATES APPLY AS DELETE WHEN gone SEQUENCE BY seq
        COLUMNS * EXCEPT (seq, gone) STORED AS SCD TYPE 2 TRACK HISTORY ON a)",
               sequences));
  };
  apply("range(0, 200000, 2)");
  run("INSERT INTO t VALUES (1, -1, -1, -1, 1001, 150001)");
  apply("range(1, 200000, 10)");
  run("DELETE FROM t WHERE id = 2 AND a = 1");
  apply("range(3, 200000, 50)");
  // The deleted version's events stay erased, though the erasure began in an earlier window.
  EXPECT_EQ(workspace.Rows("SELECT a, __START_AT, __END_AT FROM t WHERE id = 2 ORDER BY a"),
            (Lines{"0 | 0 | 90000", "2 | 180000 | NULL"}));
}

TEST_P(LongHistory, StaysErasedWhenAnotherKeyHasTheLastVersionOfAWindow) {
  Workspace workspace({.memory_limit_bytes = 48 << 20}, GetParam());
  const char* apply = R"(AUTO CDC INTO t
      FROM (SELECT 2 AS id, 'secret' AS v, range AS seq FROM range(50000) UNION ALL SELECT 1, 'a', 0)
      KEYS (id) SEQUENCE BY seq COLUMNS id, v STORED AS SCD TYPE 2)";
  workspace.Run(apply);
  workspace.Run("DELETE FROM t WHERE id = 2");
  EXPECT_EQ(workspace.Run(apply).counts().at("stale"), 50'001);
  EXPECT_EQ(workspace.Rows("FROM t"), Lines{"1 | a | 0 | NULL"});
}

TEST_P(LongHistory, FollowsChangedRulesAtTheNextEventSoThatARepeatChangesNothing) {
  Workspace workspace({}, GetParam());
  const auto apply = [&](const char* events, const char* stored, const char* clauses) {
    return workspace
        .Run(Format(R"(AUTO CDC INTO t FROM (VALUES {}) e(id, v, c, seq)
                       KEYS (id) SEQUENCE BY seq COLUMNS {} STORED AS SCD TYPE 2 {})",
                    events, stored, clauses))
        .counts();
  };
  struct Change {
    const char* statement;
    const char* stored;
    const char* clauses;
  };
  for (const auto& [statement, stored, clauses] :
       {Change{"ALTER TABLE t DROP COLUMN c", "id, v", ""},
        Change{"SELECT 1", "id, v, c", "TRACK HISTORY ON v"}}) {
    workspace.Run(
        "CREATE OR REPLACE TABLE t (id INT) "
        "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')");
    apply("(1, 'a', 1, 1), (1, 'a', 2, 2)", "id, v, c", "");
    workspace.Run(statement);
    apply("(1, 'b', 2, 3)", stored, clauses);
    EXPECT_EQ(workspace.Rows("SELECT v, __START_AT FROM t ORDER BY ALL"),
              (Lines{"a | 1", "b | 3"}));
    EXPECT_FALSE(apply("(1, 'b', 2, 3)", stored, clauses).contains("version"));
  }
}

TEST_P(LongHistory, OfADeletedKeyFollowsChangedRulesWhenTheKeyReturns) {
  Workspace workspace({}, GetParam());
  const auto apply = [&](const char* events, const char* clauses) {
    workspace.Run(
        Format(R"(AUTO CDC INTO t FROM (VALUES {}) e(id, v, c, seq) KEYS (id) SEQUENCE BY seq
                            APPLY AS DELETE WHEN c = 0 COLUMNS id, v, c STORED AS SCD TYPE 2 {})",
               events, clauses));
  };
  apply("(1, 'a', 1, 1), (1, 'a', 2, 2), (1, 'a', 0, 3)", "");
  apply("(2, 'x', 1, 4)", "TRACK HISTORY ON v");
  apply("(1, 'b', 1, 5)", "TRACK HISTORY ON v");
  EXPECT_EQ(workspace.Rows("SELECT v, c, __START_AT, __END_AT FROM t WHERE id = 1 ORDER BY ALL"),
            (Lines{"a | 2 | 1 | 3", "b | 1 | 5 | NULL"}));
}

TEST_P(LongHistory, FollowsRulesThatAreChangedBack) {
  Workspace workspace({}, GetParam());
  const auto apply = [&](const char* events, const char* clauses) {
    workspace.Run(
        Format(R"(AUTO CDC INTO t FROM (VALUES {}) e(id, v, c, seq) KEYS (id) SEQUENCE BY seq
                            COLUMNS id, v, c STORED AS SCD TYPE 2 {})",
               events, clauses));
  };
  apply("(1, 'a', 1, 1), (1, 'a', 2, 2), (1, 'b', 2, 3)", "");
  apply("(1, 'b', 2, 4)", "TRACK HISTORY ON v");
  apply("(1, 'c', 2, 5)", "");
  EXPECT_EQ(workspace.Rows("SELECT v, c, __START_AT FROM t ORDER BY ALL"),
            (Lines{"a | 1 | 1", "a | 2 | 2", "b | 2 | 3", "c | 2 | 5"}));
}

TEST_P(LongHistory, IsNotReadForAnEventInOrder) {
  Workspace workspace({}, GetParam());
  const auto apply = [&](const char* sequences) {
    workspace.Run(Format(R"(AUTO CDC INTO t FROM (SELECT 1 AS id, seq FROM {} s(seq)) KEYS (id)
                            SEQUENCE BY seq STORED AS SCD TYPE 2)",
                         sequences));
  };
  apply("range(0, 20, 2)");
  const std::set<std::string> state_files = FilesUnder("warehouse/default/t/_tarn");
  for (const char* sequences : {"range(20, 21)", "range(22, 23)"}) apply(sequences);
  // The key index now covers the first file of the event log, which only a late event needs.
  for (const std::string& path : state_files) {
    if (path.ends_with(".parquet")) std::filesystem::remove(path);
  }
  apply("range(24, 25)");
  EXPECT_EQ(workspace.Value("SELECT count(*), sum(__END_AT - __START_AT) FROM t"), "13 | 24");
  EXPECT_THAT(ErrorOf([&] { apply("range(3, 4)"); }), testing::StartsWith("[58P01]"));
}

}  // namespace
}  // namespace tarn::test
