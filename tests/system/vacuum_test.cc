// Tests what VACUUM removes from the disk, and what it leaves.

#include "support/workspace.h"

namespace tarn::test {
namespace {

using std::chrono::days;
using testing::Contains;
using testing::HasSubstr;

class Vacuum : public testing::Test {
 protected:
  void Run(const std::string& sql) { workspace_.RunScript(sql); }

  static int FilesHolding(const std::string& text) {
    return static_cast<int>(std::ranges::count_if(
        FilesUnder("warehouse"),
        [&](const std::string& path) { return ReadFile(path).find(text) != std::string::npos; }));
  }

  Workspace workspace_;
};

TEST_F(Vacuum, RemovesAnOverwrittenPartitionsFileAndKeepsTheLiveOne) {
  Run("CREATE TABLE t (ts TIMESTAMP, v STRING) PARTITIONED BY (ts); INSERT INTO t VALUES "
      "('2026-03-01 10:30', 'old');"
      "INSERT OVERWRITE t PARTITION (ts = '2026-03-01 10:30') VALUES ('new'); VACUUM t");
  const std::set<std::string> before = FilesUnder("warehouse");
  EXPECT_EQ(FilesUnder("warehouse/default/t/data").size(), 2);
  const Lines doomed = workspace_.Rows("VACUUM t RETAIN 0 HOURS DRY RUN");
  EXPECT_EQ(doomed.size(), 3);  // the file, its manifest and its list
  EXPECT_EQ(FilesUnder("warehouse"), before);
  Run("VACUUM t RETAIN 0 HOURS");
  for (const std::string& path : doomed) EXPECT_FALSE(std::filesystem::exists(path)) << path;
  EXPECT_EQ(FilesUnder("warehouse/default/t/data").size(), 1);
  EXPECT_EQ(workspace_.Rows("SELECT v FROM t"), Lines{"new"});
}

TEST_F(Vacuum, OnDeltaRemovesDeadRowsFromFilesAndChangeFilesAndKeepsTheRest) {
  Run("CREATE TABLE t (ts TIMESTAMP, id INT, v STRING) USING delta PARTITIONED BY (ts) "
      "TBLPROPERTIES "
      "('delta.parquet.compression.codec' = 'uncompressed', 'delta.enableChangeDataFeed' = 'true');"
      "INSERT INTO t VALUES ('2026-03-01 10:30', 1, 'secret');"
      "INSERT OVERWRITE t PARTITION (ts = '2026-03-01 10:30') VALUES (2, 'secret'), (3, 'kept');"
      "UPDATE t SET v = 'new' WHERE id = 2; REORG t APPLY (PURGE); VACUUM t");
  EXPECT_EQ(workspace_.Value("SELECT v FROM t VERSION AS OF 1"), "secret");
  WriteFile("warehouse/default/t/notes.txt", "mine");
  Age("warehouse/default/t/notes.txt", days(4));
  Run("VACUUM t RETAIN 0 HOURS");
  EXPECT_EQ(workspace_.Value("SELECT count(*) FROM glob('warehouse/default/t/_change_data/*')"),
            "0");
  EXPECT_EQ(workspace_.Value(
                "SELECT list(v ORDER BY v) FROM read_parquet('warehouse/default/t/*.parquet')"),
            "[kept, new]");
  EXPECT_EQ(workspace_.Rows("SELECT v FROM t ORDER BY v"), (Lines{"kept", "new"}));
  EXPECT_EQ(ReadFile("warehouse/default/t/notes.txt"), "mine");
}

TEST_F(Vacuum, RemovesAnOrphanFileOnlyOnceNoWriteCanStillCommitIt) {
  Run("AUTO CDC INTO t FROM (VALUES (1, 1), (2, 1)) e(id, lsn) KEYS (id) APPLY AS DELETE WHEN id = "
      "2 SEQUENCE BY lsn");
  for (const char* name : {"notes.txt", "data/_SUCCESS", "data/young.parquet"})
    WriteFile(Format("warehouse/default/t/{}", name), "x");
  const std::set<std::string> kept = FilesUnder("warehouse");
  for (const char* name : {"data/a=1/old.parquet", "metadata/old.avro", "_tarn/old.json"})
    WriteFile(Format("warehouse/default/t/{}", name), "x");
  for (const std::string& path : FilesUnder("warehouse/default"))
    Age(path, days(path.ends_with("young.parquet") ? 2 : 4));
  Run("VACUUM t RETAIN 0 HOURS");
  EXPECT_EQ(FilesUnder("warehouse"), kept);
}

TEST_F(Vacuum, LeavesTheFilesOfAnotherTableInItsFolder) {
  Run("CREATE TABLE t AS SELECT 1 AS a; CREATE TABLE other AS SELECT 2 AS a");
  std::filesystem::copy("warehouse/default/other", "warehouse/default/t",
                        std::filesystem::copy_options::recursive);
  const std::set<std::string> files = FilesUnder("warehouse/default");
  for (const std::string& path : files) Age(path, days(4));
  EXPECT_THAT(workspace_.Run("VACUUM t").warnings(), Contains(HasSubstr("Another table")));
  EXPECT_EQ(FilesUnder("warehouse/default"), files);
}

TEST_F(Vacuum, AfterReorgNoFileHoldsADeletedRow) {
  for (const char* version : {"2", "3"}) {
    Run(
        Format("CREATE TABLE t{0} (id INT, v STRING) TBLPROPERTIES ('format-version' = '{0}', "
               "'write.parquet.compression-codec' = 'uncompressed');"
               "AUTO CDC INTO t{0} FROM (SELECT range::INT AS id, if(range = 7, 'secret', 'v') AS "
               "v FROM range(100)) "
               "KEYS (id) SEQUENCE BY 1; DELETE FROM t{0} WHERE id = 7; OPTIMIZE t{0} WHERE id < "
               "0; VACUUM t{0} RETAIN 0 HOURS",
               version));
    EXPECT_EQ(FilesHolding("secret"), 1);
    Run(Format("REORG TABLE t{0} APPLY (PURGE); VACUUM t{0} RETAIN 0 HOURS", version));
    EXPECT_EQ(FilesHolding("secret"), 0);
    EXPECT_EQ(workspace_.Rows(Format("SELECT content, record_count FROM t{}.files", version)),
              Lines{"0 | 99"});
  }
}

TEST_F(Vacuum, OnDeltaCutsALogThatHasAgedSinceItsVersionsExpired) {
  Run(R"(CREATE TABLE t USING delta AS SELECT 0 AS a; INSERT OVERWRITE t VALUES (1);
    VACUUM t RETAIN 0 HOURS)");
  const std::string first = "warehouse/default/t/_delta_log/00000000000000000000.json";
  EXPECT_TRUE(std::filesystem::exists(first));
  for (const std::string& path : FilesUnder("warehouse/default/t/_delta_log")) Age(path, days(31));
  Run("VACUUM t");
  EXPECT_FALSE(std::filesystem::exists(first));
  EXPECT_EQ(workspace_.Rows("FROM t VERSION AS OF 1"), Lines{"1"});
}

// Without the old log, another engine's writer that began at version 0 could commit a second
// version 1.
TEST_F(Vacuum, OnDeltaKeepsTheLogForThirtyDaysAndEachVersionThatLosesNoFile) {
  Run(R"(CREATE TABLE t USING delta AS SELECT 0 AS a; INSERT OVERWRITE t VALUES (1);
    INSERT INTO t VALUES (2); INSERT INTO t VALUES (3))");
  const auto entry = [](int version) {
    return Format("warehouse/default/t/_delta_log/{:020}.json", version);
  };
  Run("VACUUM t RETAIN 0 HOURS");
  EXPECT_TRUE(std::filesystem::exists(entry(0)));
  EXPECT_EQ(workspace_.Value("SELECT count(*) FROM glob('warehouse/default/t/*.parquet')"), "3");
  EXPECT_THAT(ErrorOf([&] { Run("FROM t VERSION AS OF 0"); }), HasSubstr("has no version 0"));
  EXPECT_EQ(workspace_.Rows("SELECT a, _commit_version FROM CHANGES(t) ORDER BY a"),
            (Lines{"1 | 1", "2 | 2", "3 | 3"}));
  EXPECT_THAT(workspace_.Run("VACUUM t RETAIN 0 HOURS").summary(), HasSubstr("Expired 0 versions"));

  for (const int version : {0, 1, 2}) Age(entry(version), days(33 - version));
  Run("VACUUM t");
  EXPECT_FALSE(std::filesystem::exists(entry(1)));
  EXPECT_EQ(workspace_.Value("SELECT sum(a) FROM t VERSION AS OF 2"), "3");

  Run("DELETE FROM t WHERE a = 1; REORG t APPLY (PURGE); INSERT OVERWRITE t VALUES (4)");
  Run("REORG t APPLY (PURGE)");
  EXPECT_THAT(workspace_.Run("VACUUM t RETAIN 0 HOURS").warnings(),
              Contains(HasSubstr("delta.logRetentionDuration")));
  Run("DROP TABLE t PURGE");
  EXPECT_EQ(FilesUnder("warehouse/default").size(), 0);
}

}  // namespace
}  // namespace tarn::test
