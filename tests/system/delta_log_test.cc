// Tests which parts of a Delta log Tarn reads, and the entries and checkpoints that Tarn writes.

#include "base/text.h"
#include "support/watched_store.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class LargeCheckpoint : public testing::TestWithParam<const char*> {
 protected:
  // `t` has 200 files in a checkpoint, and `model` is the same rows in one file.
  void SetUp() override {
    std::string noise;  // extra columns, whose bounds make the checkpoint large
    for (int i = 0; i < 28; ++i) noise += Format(", md5(id || '-{0}') AS noise{0}", i);
    const std::string script = Format(
        R"(CREATE TABLE model AS SELECT id, nullif(id // 3, 7)::INT AS p, {{n: -id}} AS s, id / 4 AS real,
             DATE '2026-01-01' + id::INT AS day, if(id < 30, NULL, 'v' || id) AS v,
             (id * 1e30)::DECIMAL(38, 0) AS huge {} FROM range(600) r(id);
           CREATE TABLE t USING delta PARTITIONED BY (p)
             TBLPROPERTIES ('delta.columnMapping.mode' = '{}', 'delta.checkpointInterval' = '3',
               'delta.logRetentionDuration' = 'interval 0 hours')
             AS FROM model;
           DELETE FROM t WHERE id = 100; DELETE FROM t WHERE id = 200; DELETE FROM t WHERE p = 90;
           DELETE FROM model WHERE id IN (100, 200) OR p = 90)",
        noise, GetParam());
    workspace_.RunScript(script);
    ASSERT_GT(std::filesystem::file_size(Checkpoint(3)), 128 << 10);
  }

  static std::string Checkpoint(int version) {
    return Format("warehouse/default/t/_delta_log/{:020}.checkpoint.parquet", version);
  }

  void OnBoth(const std::string& before, const std::string& after) {
    for (const char* table : {" t ", " model "}) workspace_.Run(before + table + after);
  }

  void ExpectTheModel() {
    for (const char* filter :
         {"true", "id = 101", "id IN (100, 271, 599)", "id < 5 OR id > 595", "p = 33", "p IS NULL",
          "p > 197 AND id <> 597", "s.n = -301", "real >= 149", "day = '2026-04-12'", "v IS NULL",
          "v = 'v201'", "huge < 2e30::DECIMAL(38, 0)", "id = 9999"}) {
      const std::string rest = Format("WHERE {} ORDER BY id", filter);
      EXPECT_EQ(workspace_.Rows("SELECT id, p, v FROM t " + rest),
                workspace_.Rows("SELECT id, p, v FROM model " + rest))
          << filter;
    }
  }

  Workspace workspace_;
};

INSTANTIATE_TEST_SUITE_P(Mapping, LargeCheckpoint, testing::Values("none", "name"), FormatName);

TEST_P(LargeCheckpoint, GivesTheRowsOfEveryVersion) {
  ExpectTheModel();
  // Later commits change the vector of a file in the checkpoint, and remove another.
  OnBoth("UPDATE", "SET id = 9999 WHERE id = 101");
  OnBoth("DELETE FROM", "WHERE p IN (67, 199)");
  ExpectTheModel();
  EXPECT_EQ(workspace_.Value("SELECT count(*), sum(id) FROM CHANGES(t, 4)"), "8 | 12500");
  EXPECT_EQ(workspace_.Value("SELECT count(*) FROM t VERSION AS OF 3 WHERE id < 102"), "101");

  OnBoth("INSERT INTO", "(id, p) VALUES (4, 33)");
  OnBoth("DELETE FROM", "WHERE id = 4");
  ASSERT_TRUE(std::filesystem::exists(Checkpoint(6)));
  workspace_.Run("VACUUM t RETAIN 0 HOURS");
  ExpectTheModel();
}

TEST_P(LargeCheckpoint, ThatAVacuumReplacesIsNotMissed) {
  OnBoth("DELETE FROM", "WHERE id = 5");
  workspace_.Run("BEGIN");
  workspace_.Run("FROM t WHERE id = 1");
  Database().Connect().Execute("VACUUM t RETAIN 0 HOURS");
  ASSERT_FALSE(std::filesystem::exists(Checkpoint(3)));
  ExpectTheModel();
  workspace_.Run("DELETE FROM t WHERE id = 6");
  workspace_.Run("COMMIT");
  workspace_.Run("DELETE FROM model WHERE id = 6");
  ExpectTheModel();
}

TEST(Checkpoints, CarryOnEachRemoveActionUntilItIsOldOrUndone) {
  Workspace workspace;
  workspace.Run(
      "CREATE TABLE t USING delta TBLPROPERTIES ('delta.checkpointInterval' = '2') AS FROM "
      "range(9)");
  for (int i = 1; i <= 6; ++i) workspace.Run(Format("DELETE FROM t WHERE range = {}", i));
  const std::string log = "warehouse/default/t/_delta_log";
  const auto removes = [&](int version) {
    return workspace.Rows(
        Format("SELECT remove.deletionVector.cardinality FROM '{}/{:020}.checkpoint.parquet' "
               "WHERE remove.size > 0 ORDER BY 1 NULLS FIRST",
               log, version));
  };
  EXPECT_EQ(removes(6), (Lines{"NULL", "1", "2", "3", "4", "5"}));
  EXPECT_THAT(ReadFile(log + "/_last_checkpoint"), HasSubstr(R"("size":9)"));

  // Another engine restores version 2, by adding the file with the vector that it had then.
  const auto action = [&](int version, const char* kind) {
    for (const std::string& line : Split(ReadFile(Format("{}/{:020}.json", log, version)), '\n')) {
      if (line.starts_with(Format(R"({{"{}")", kind))) return line + "\n";
    }
    return std::string();
  };
  WriteFile(Format("{}/{:020}.json", log, 7),
            action(6, "add").replace(2, 3, "remove") + action(2, "add"));
  workspace.Run("INSERT INTO t VALUES (9)");
  // the other engine's remove action has no time, and so counts as old
  EXPECT_EQ(removes(8), (Lines{"NULL", "1", "3", "4", "5"}));

  workspace.Run(
      "ALTER TABLE t SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 days')");
  workspace.Run("INSERT INTO t VALUES (10)");
  EXPECT_EQ(removes(10), Lines{});
  EXPECT_EQ(workspace.Value("SELECT count(*) FROM t"), "9");
}

class DeltaEntries : public testing::Test {
 protected:
  static std::string Path(int version, const char* ending = "json") {
    return Format("warehouse/default/t/_delta_log/{:020}.{}", version, ending);
  }
  void Script(const std::string& sql) { workspace_.RunScript(sql); }

  Workspace workspace_{{}, "delta"};
};

TEST_F(DeltaEntries, VacuumDoesNotRelyOnAnEmptyCheckpoint) {
  Script(R"(CREATE TABLE t TBLPROPERTIES ('delta.logRetentionDuration' = 'interval 0 hours')
    AS SELECT 1 AS i; INSERT INTO t VALUES (2))");
  WriteFile(Path(1, "checkpoint.parquet"), "");
  Script("VACUUM t RETAIN 0 HOURS");
  EXPECT_FALSE(std::filesystem::exists(Path(0)));
  EXPECT_EQ(workspace_.Value("SELECT sum(i) FROM t"), "3");
}

TEST_F(DeltaEntries, AFileThatGetsAVectorKeepsTheCountFromItsParsedStatistics) {
  Script("CREATE TABLE t (i BIGINT) TBLPROPERTIES ('delta.checkpointInterval' = '1')");
  Script("INSERT INTO t FROM range(5)");
  Script(Format(R"(
      COPY (SELECT metaData, protocol, CASE WHEN add.path IS NOT NULL THEN {{
              path: add.path, size: add.size, partitionValues: add.partitionValues,
              modificationTime: 1, dataChange: false, stats_parsed: {{numRecords: 5}}}} END AS add
            FROM '{}') TO 'parsed.parquet')",
                Path(1, "checkpoint.parquet")));
  std::filesystem::rename("parsed.parquet", Path(1, "checkpoint.parquet"));
  Database().Connect().Execute("DELETE FROM t WHERE i = 1");
  EXPECT_THAT(ReadFile(Path(2)), HasSubstr(R"({\"numRecords\":5,\"tightBounds\":false})"));
  EXPECT_THAT(ReadFile(Path(2)), testing::Not(HasSubstr("stats_parsed")));
}

TEST_F(DeltaEntries, AFileIsRemovedUnderAnySpellingOfItsPath) {
  Script("CREATE TABLE t AS SELECT 1 AS i; INSERT INTO t VALUES (2)");
  WriteFile(Path(2), Format(R"({{"remove": {{"path": "file://{}", "dataChange": true}}}})",
                            workspace_.Value("SELECT _file FROM t WHERE i = 1")));
  EXPECT_EQ(workspace_.Rows("FROM t"), Lines{"2"});
}

TEST_F(DeltaEntries, AClusteredTableKeepsItsColumnsAndTakesNoPartitions) {
  Script(
      "CREATE TABLE t (a INT, b INT, c INT); ALTER TABLE t SET TBLPROPERTIES "
      "('delta.columnMapping.mode' = 'name')");
  WriteFile(
      Path(2),
      R"({"domainMetadata": {"domain": "delta.clustering", "removed": false, "configuration": "{\"clusteringColumns\": [[\"a\"]]}"}})");
  Script("ALTER TABLE t DROP COLUMN c");
  EXPECT_THAT(ErrorOf([&] { Script("ALTER TABLE t DROP COLUMN a"); }),
              HasSubstr("is clustered by"));
  EXPECT_THAT(
      ErrorOf([&] { Script("CREATE OR REPLACE TABLE t (a INT, b INT) PARTITIONED BY (b)"); }),
      HasSubstr("cannot be partitioned"));
}

TEST_F(DeltaEntries, RowIdsOfEarlierVersionsOutliveAReplacement) {
  const std::string create =
      "CREATE OR REPLACE TABLE t TBLPROPERTIES ('delta.enableRowTracking' = 'true') AS SELECT 1 AS "
      "i;";
  Script(create + "UPDATE t SET i = 2;" + create);
  EXPECT_EQ(workspace_.Rows("SELECT i, _row_id FROM t VERSION AS OF 1"), Lines{"2 | 0"});
}

TEST_F(DeltaEntries, AWinnersCheckpointIsNoConflict) {
  Script(
      "CREATE TABLE t (i INT) TBLPROPERTIES ('delta.checkpointInterval' = '1'); BEGIN; INSERT INTO "
      "t VALUES (1)");
  Database().Connect().Execute("INSERT INTO t VALUES (2)");
  Script("COMMIT");
  EXPECT_EQ(workspace_.Value("SELECT sum(i) FROM t"), "3");
}

TEST(DeltaListing, ThatMissesACommitDoesNotEndTheHistory) {
  const auto store = std::make_shared<WatchedStore>();
  Workspace workspace({.store = store}, "delta");
  workspace.Run("CREATE TABLE t AS SELECT 1 AS i");
  for (int i = 0; i < 2; ++i) workspace.Run("INSERT INTO t VALUES (2)");
  store->unlisted = "1.json";
  EXPECT_EQ(workspace.Rows("FROM t VERSION AS OF 0"), Lines{"1"});
}

// Version 4 is read from the log entries before it, until a VACUUM replaces those entries with a
// checkpoint.
TEST(DeltaListing, ThatAVacuumOutdatesStillGivesEachKeptVersion) {
  const auto script = [](Workspace& workspace, const std::string& sql) {
    Lines rows;
    workspace.session().ExecuteScript(sql, [&](Result& result) { rows = RowsOf(result); });
    return rows;
  };
  for (const auto& [sql, expected] : std::vector<std::pair<std::string, std::string>>{
           {"SELECT sum(v) FROM t VERSION AS OF 4", "14"},
           {"SELECT sum(v) FROM CHANGES(t, 4, 5)", "9"},
           {"RESTORE TABLE t TO VERSION AS OF 4; AUTO CDC INTO t FROM (SELECT 1 AS id, 0 AS v) "
            "KEYS (id) SEQUENCE BY v; SELECT sum(v) FROM t",
            "14"},
           {"CREATE OR REPLACE TABLE t (i INT); FROM t VERSION AS OF 4 WHERE id = 1", "1 | 5"}}) {
    for (int opens = 0, place = 0; place <= opens; ++place) {
      const auto store = std::make_shared<WatchedStore>();
      Workspace workspace({.store = store}, "delta");
      script(workspace,
             "CREATE TABLE t (id INT, v INT);"
             "AUTO CDC INTO t FROM (SELECT 1 AS id, 5 AS v) KEYS (id) SEQUENCE BY v");
      for (int id = 2; id <= 5; ++id) workspace.Run(Format("INSERT INTO t VALUES ({0}, {0})", id));
      const auto entry = [](int version) {
        return Format("warehouse/default/t/_delta_log/{:020}.json", version);
      };
      for (int version = 0; version <= 2; ++version) Age(entry(version), std::chrono::days(30));
      opens = 0;
      store->on_open = [&](const std::string& path) {
        if (path.ends_with(".json") && opens++ == place) Database().Connect().Execute("VACUUM t");
      };
      ASSERT_EQ(ErrorOf([&] { EXPECT_EQ(script(workspace, sql), Lines{expected}); }), "no error")
          << sql << ", with a VACUUM before opening number " << place;
      EXPECT_EQ(std::filesystem::exists(entry(1)), place == opens);
    }
  }
}

TEST(ChangeFiles, SayWhenAFeedNeedNotCompareTheirRows) {
  Workspace workspace;
  workspace.Run(
      "CREATE TABLE t (id INT, v VARIANT) USING delta "
      "TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')");
  const auto apply = [&](const char* events) {
    workspace.Run(Format(
        "AUTO CDC INTO t FROM (SELECT id, parse_json(v) AS v, seq FROM (VALUES {}) e(id, v, seq)) "
        "KEYS (id) SEQUENCE BY seq COLUMNS * EXCEPT (seq)",
        events));
  };
  const auto entry = [](int version) {
    return ReadFile(Format("warehouse/default/t/_delta_log/{:020}.json", version));
  };
  apply(R"((1, '1', 1), (2, '{"a": 1, "b": 2}', 1))");
  apply("(1, '2', 2)");
  apply(R"((1, '3', 3), (2, '{"b": 2, "a": 1}', 3))");
  EXPECT_THAT(entry(2), HasSubstr("tarn.rowsAllDiffer"));
  EXPECT_THAT(entry(3), Not(HasSubstr("tarn.rowsAllDiffer")));
  EXPECT_EQ(workspace.Rows("SELECT _commit_version, id, v::INT, _change_type FROM CHANGES(t, 2) "
                           "ORDER BY ALL"),
            (Lines{"2 | 1 | 1 | update_preimage", "2 | 1 | 2 | update_postimage",
                   "3 | 1 | 2 | update_preimage", "3 | 1 | 3 | update_postimage"}));
}

}  // namespace
}  // namespace tarn::test
