// Tests transactions beside other sessions, and against the same statements run one by one.

#include <random>

#include "support/feed_check.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::StartsWith;

class Transactions : public OnBothFormats {
 protected:
  void SetUp() override {
    Run("CREATE TABLE t (id INT, p INT) PARTITIONED BY (p); INSERT INTO t VALUES (1, 1), (2, 2)");
  }
  void Run(const std::string& sql) { workspace_.session().ExecuteScript(sql, RowsOf); }
  static Lines Other(const std::string& sql) {
    Result result = Database().Connect().Execute(sql);
    return RowsOf(result);
  }

  Workspace workspace_{{}, GetParam()};
};
INSTANTIATE_TEST_SUITE_P(Both, Transactions, testing::ValuesIn(kFormats), FormatName);

TEST_P(Transactions, ReadsAreStableAndWritesAreHidden) {
  Run("BEGIN; UPDATE t SET id = 10 WHERE p = 1");
  EXPECT_TRUE(workspace_.session().in_transaction());
  Other("INSERT INTO t VALUES (3, 3)");
  EXPECT_EQ(Other("SELECT sum(id) FROM t"), Lines{"6"});
  EXPECT_EQ(workspace_.Value("SELECT sum(id) FROM t WHERE p = 1"), "10");
  Run("COMMIT");  // the other session touched nothing that this one read
  EXPECT_EQ(Other("SELECT sum(id) FROM t"), Lines{"15"});

  Run("BEGIN; FROM t");
  Other("DROP TABLE t");
  EXPECT_EQ(workspace_.Value("SELECT sum(id) FROM t"), "15");
}

TEST_P(Transactions, AVacuumIsNoConflictForAutoCdc) {
  const auto apply = [](int p, int sequence) {
    return Format("AUTO CDC INTO t FROM (SELECT 1 AS id, {} AS p) KEYS (id) SEQUENCE BY {};", p,
                  sequence);
  };
  Run(apply(3, 3) + "BEGIN;" + apply(5, 5));
  Other("VACUUM t RETAIN 0 HOURS");
  Run("COMMIT;" + apply(4, 4));
  EXPECT_EQ(Other("FROM t ORDER BY id"), (Lines{"1 | 5", "2 | 2"}));
}

TEST_P(Transactions, AVacuumOfTheHistorySinceAnApplyDoesNotLoseItsState) {
  Run("AUTO CDC INTO t FROM (SELECT 1 AS id, 3 AS p) KEYS (id) SEQUENCE BY 3;"
      "INSERT INTO t VALUES (3, 3); INSERT INTO t VALUES (4, 4); BEGIN; FROM t");
  Other("VACUUM t RETAIN 0 HOURS");
  Run("UPDATE t SET p = 9 WHERE id = 1; COMMIT");
  EXPECT_EQ(Other("SELECT p FROM t WHERE id = 1"), Lines{"9"});
}

TEST_P(Transactions, OneWhoseFlowStateHasExpiredIsAConflict) {
  const std::string apply = "AUTO CDC INTO t FROM (SELECT 1 AS id, 3 AS p) KEYS (id) SEQUENCE BY ";
  Run(apply + "3; BEGIN; INSERT INTO t VALUES (7, 7)");
  Other(apply + "4");
  Other("VACUUM t RETAIN 0 HOURS");
  EXPECT_THAT(ErrorOf([&] { Run(apply + "5"); }), StartsWith("[40001]"));
}

// A power cut can undo some of a VACUUM's removals, and a Delta log can outlast its versions.
TEST_P(Transactions, OneWhoseFlowStateAloneHasBeenRemovedIsAConflict) {
  const std::string apply = "AUTO CDC INTO t FROM (SELECT 1 AS id, 3 AS p) KEYS (id) SEQUENCE BY ";
  Run(apply + "3; BEGIN; FROM t");
  const std::set<std::string> states = FilesUnder("warehouse/default/t/_tarn");
  ASSERT_FALSE(states.empty());
  Other(apply + "4");
  for (const std::string& path : states) ASSERT_TRUE(std::filesystem::remove(path));
  EXPECT_THAT(ErrorOf([&] { Run(apply + "5"); }), StartsWith("[40001]"));
}

TEST_P(Transactions, OneThatReadWhatHasChangedFailsAndLeavesNoFile) {
  Run("BEGIN; FROM t WHERE p = 2");
  Other("INSERT INTO t VALUES (3, 2)");
  const std::set<std::string> files = StoredFiles();
  Run("INSERT INTO t VALUES (4, 1)");
  EXPECT_THAT(ErrorOf([&] { Run("COMMIT"); }), StartsWith("[40001]"));
  EXPECT_FALSE(workspace_.session().in_transaction());
  EXPECT_EQ(StoredFiles(), files);
}

TEST_P(Transactions, ASessionThatEndsInOneLeavesNoFile) {
  const std::set<std::string> files = StoredFiles();
  Run("BEGIN; UPDATE t SET id = 0");
  workspace_.Reopen();
  EXPECT_EQ(StoredFiles(), files);
}

std::string RandomStatement(std::mt19937& random, const std::string& table) {
  const auto below = [&](unsigned limit) { return random() % limit; };
  const std::string rows = Format("(SELECT i AS id, {} AS v, i % 2 AS p FROM range({}, {}) r(i))",
                                  below(5), below(10), 10 + below(10));
  switch (below(8)) {
    case 0:
      return Format("INSERT OVERWRITE {} WITH ('overwrite-mode' = 'dynamic') FROM {} WHERE p = 0",
                    table, rows);
    case 1:
    case 2:
      return Format("DELETE FROM {} WHERE id % 4 = {}", table, below(4));
    case 3:
    case 4:
      return Format("UPDATE {} SET v = v + 1, p = 1 - p WHERE id % 3 = {}", table, below(3));
    case 5:
      return Format("INSERT INTO {} FROM {}", table, rows);
    default:
      return Format(
          "MERGE INTO {} t USING {} s ON t.id = s.id WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT "
          "MATCHED THEN INSERT *",
          table, rows);
  }
}

TEST_P(Transactions, EqualTheirStatementsAndHaveTrueFeeds) {
  const bool is_delta = GetParam() == std::string("delta");
  const Lines settings =
      is_delta
          ? Lines{"'delta.enableChangeDataFeed' = 'true'", "'delta.enableRowTracking' = 'true'",
                  "'delta.enableDeletionVectors' = 'false', 'delta.enableChangeDataFeed' = 'true'"}
          : Lines{"'format-version' = '3'", "'format-version' = '2'",
                  "'write.update.mode' = 'copy-on-write'"};
  for (size_t seed = 0; seed < settings.size(); ++seed) {
    SCOPED_TRACE(settings[seed]);
    std::mt19937 random(seed);
    const std::string whole = Format("whole{}", seed);
    const std::string apart = Format("apart{}", seed);
    for (const std::string& name : {whole, apart}) {
      Run(Format("CREATE TABLE {} (id INT, v INT, p INT) PARTITIONED BY (p) TBLPROPERTIES ({})",
                 name, settings[seed]));
    }
    for (int round = 0; round < 4; ++round) {
      std::mt19937 again = random;
      for (int i = 0; i < 5; ++i) Run(RandomStatement(again, apart));
      Run("BEGIN");
      for (int i = 0; i < 5; ++i) Run(RandomStatement(random, whole));
      const Lines expected = workspace_.Rows(Format("FROM {} ORDER BY ALL", apart));
      EXPECT_EQ(workspace_.Rows(Format("FROM {} ORDER BY ALL", whole)), expected);
      Run("COMMIT");
      EXPECT_EQ(workspace_.Rows(Format("FROM {} ORDER BY ALL", whole)), expected);
      EXPECT_EQ(workspace_.Value("SELECT count(_row_id) - count(DISTINCT _row_id) FROM " + whole),
                "0");
    }
    EXPECT_GE(CheckFeeds(workspace_, whole), 3);
  }
}

}  // namespace
}  // namespace tarn::test
