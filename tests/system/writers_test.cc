// Tests concurrent writers on one table.

#include <sys/wait.h>

#include <cstdlib>
#include <thread>

#include "support/places.h"
#include "support/watched_store.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

class Writers : public OnBothFormats {
 protected:
  static bool IsDelta() { return GetParam() == std::string("delta"); }
  static const char* WithRowIds() {
    return IsDelta() ? "TBLPROPERTIES ('delta.enableRowTracking' = 'true')" : "";
  }
  static void AtOnce(int writers, int statements, const std::function<std::string(int, int)>& sql);
  static bool Race(const std::string& setup, const std::string& sql, const std::string& rival,
                   const Lines& rows);
};
INSTANTIATE_TEST_SUITE_P(Both, Writers, testing::ValuesIn(kFormats), FormatName);

// Each writer has a database of its own, as separate processes would.
void Writers::AtOnce(int writers, int statements, const std::function<std::string(int, int)>& sql) {
  std::vector<std::jthread> threads;
  threads.reserve(writers);
  for (int writer = 0; writer < writers; ++writer) {
    threads.emplace_back([=] {
      Session session = Database().Connect();
      session.Execute(Format("SET default_table_format = '{}'", GetParam()));
      for (int i = 0; i < statements; ++i) {
        EXPECT_EQ(ErrorOf([&] { session.Execute(sql(writer, i)); }), "no error");
      }
    });
  }
}

TEST_P(Writers, AppendsAllLandWithDistinctRowIds) {
  Workspace workspace({}, GetParam());
  workspace.Run(Format("CREATE TABLE t (id INT) {}", WithRowIds()));
  AtOnce(4, 10,
         [](int writer, int i) { return Format("INSERT INTO t VALUES ({})", writer * 10 + i); });
  EXPECT_EQ(workspace.Value("SELECT count(*), count(DISTINCT id), count(DISTINCT _row_id) FROM t"),
            "40 | 40 | 40");
}

TEST_P(Writers, AnAppendThatReadsItsTableIsSerializable) {
  Workspace workspace({}, GetParam());
  workspace.Run("CREATE TABLE t (id INT)");
  AtOnce(3, 5, [](int, int) { return "INSERT INTO t SELECT count(*) FROM t"; });
  EXPECT_EQ(workspace.Value("SELECT count(DISTINCT id), max(id) FROM t"), "15 | 14");
}

TEST_P(Writers, AppliesThatRaceToCreateAndUpdateLoseNothing) {
  Workspace workspace({}, GetParam());
  AtOnce(3, 6, [](int writer, int i) {
    return Format(
        "AUTO CDC INTO t FROM (VALUES (0, 'w{0}', {1}), ({1}, 'own', 1)) e(id, v, lsn) KEYS (id) "
        "SEQUENCE BY lsn",
        writer, 1 + i * 3 + writer);
  });
  EXPECT_EQ(workspace.Value("SELECT count(*), count(DISTINCT id) FROM t"), "19 | 19");
  EXPECT_EQ(workspace.Value("SELECT v, lsn FROM t WHERE id = 0"), "w2 | 18");
}

// Runs `rival` in another session just before `sql` commits. Returns whether `sql` was retried.
bool Writers::Race(const std::string& setup, const std::string& sql, const std::string& rival,
                   const Lines& rows) {
  const auto store = std::make_shared<WatchedStore>();
  Workspace workspace({.store = store}, GetParam());
  workspace.RunScript(setup);
  bool raced = false;
  bool read_again = false;
  store->on_create = [&](const std::string& path) {
    const bool commits = path.ends_with(".metadata.json") || path.find("/_delta_log/") != path.npos;
    if (commits && !std::exchange(raced, true)) Database().Connect().Execute(rival);
  };
  store->on_open = [&](const std::string& path) {
    if (raced && path.ends_with(".parquet")) read_again = true;
  };
  workspace.Run(sql);
  store->on_open = nullptr;
  EXPECT_EQ(workspace.Rows("FROM t ORDER BY ALL"), rows) << sql << " against " << rival;
  return read_again;
}

TEST_P(Writers, ALoserRunsAgainOnlyIfTheWinnerChangedWhatItRead) {
  const Lines variants = IsDelta() ? Lines{"'delta.enableDeletionVectors' = 'false'",
                                           "'delta.enableRowTracking' = 'true'"}
                                   : Lines{"'format-version' = '2'", "'format-version' = '3'"};
  for (const std::string& properties : variants) {
    const std::string setup = Format(
        "CREATE TABLE t (p INT, id INT) PARTITIONED BY (p) TBLPROPERTIES ({});"
        "INSERT INTO t VALUES (1, 1), (1, 2), (2, 3); INSERT INTO t VALUES (2, 4)",
        properties);
    const std::string first = "DELETE FROM t WHERE p = 1 AND id = 1";
    EXPECT_TRUE(Race(setup, first, "DELETE FROM t WHERE id = 2", {"2 | 3", "2 | 4"}));
    EXPECT_TRUE(Race(setup, first, "INSERT INTO t VALUES (1, 1)", {"1 | 2", "2 | 3", "2 | 4"}));
    EXPECT_FALSE(Race(setup, first, "DELETE FROM t WHERE p = 2", {"1 | 2"}));
    EXPECT_FALSE(Race(setup, first, "OPTIMIZE t", {"1 | 2", "2 | 3", "2 | 4"}));
    EXPECT_FALSE(Race(setup, "OPTIMIZE t", "INSERT INTO t VALUES (2, 5)",
                      {"1 | 1", "1 | 2", "2 | 3", "2 | 4", "2 | 5"}));
    Race(setup, "OPTIMIZE t", "UPDATE t SET id = 9 WHERE id = 3",
         {"1 | 1", "1 | 2", "2 | 4", "2 | 9"});
    Race(setup,
         "MERGE INTO t USING (SELECT 7 AS p, 7 AS id) s ON t.id = s.id WHEN NOT MATCHED THEN "
         "INSERT *",
         "INSERT INTO t VALUES (8, 7)", {"1 | 1", "1 | 2", "2 | 3", "2 | 4", "8 | 7"});
    Race(setup, "INSERT OVERWRITE t VALUES (5, 5)", "INSERT INTO t VALUES (6, 6)", {"5 | 5"});
    Race(setup, "UPDATE t SET id = 0 WHERE p = 1",
         IsDelta() ? "ALTER TABLE t SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
                   : "ALTER TABLE t DROP PARTITION FIELD p",
         {"1 | 0", "1 | 0", "2 | 3", "2 | 4"});
    Race(
        setup +
            "; ALTER TABLE t SET TBLPROPERTIES ('delta.logRetentionDuration' = 'interval 0 hours')",
        "VACUUM t RETAIN 0 HOURS", "RESTORE TABLE t TO VERSION AS OF 1",
        {"1 | 1", "1 | 2", "2 | 3"});
  }
}

TEST_P(Writers, ARestoreKeepsItsTombstonesThoughAVacuumTakesTheirVersion) {
  const auto store = std::make_shared<WatchedStore>();
  Workspace workspace({.store = store}, GetParam());
  const auto apply = [&](const char* events) {
    workspace.Run(
        Format("AUTO CDC INTO t FROM (VALUES {}) e(id, lsn) KEYS (id) SEQUENCE BY lsn "
               "APPLY AS DELETE WHEN lsn = 5",
               events));
  };
  const auto restore = [&](int version) {
    workspace.Run(Format("RESTORE TABLE t TO VERSION AS OF {}", version - int{IsDelta()}));
  };
  apply("(1, 1)");
  apply("(1, 5), (2, 1)");
  restore(1);  // so only the second version has the tombstone
  bool raced = false;
  store->on_create = [&](const std::string& path) {
    if (path.find("/_tarn/state-") != std::string::npos && !std::exchange(raced, true))
      Database().Connect().Execute("VACUUM t RETAIN 0 HOURS");
  };
  restore(2);
  EXPECT_TRUE(raced);
  apply("(1, 4)");
  EXPECT_EQ(workspace.Rows("SELECT id FROM t"), Lines{"2"});
}

TEST_P(Writers, OneThatFailsPartWayThroughAFileLeavesNothing) {
  Workspace workspace({.threads = 1}, GetParam());
  workspace.Run("CREATE TABLE t (id UBIGINT)");
  const std::set<std::string> files = StoredFiles();
  EXPECT_THAT(ErrorOf([&] {
                workspace.Run(
                    "INSERT INTO t SELECT if(range < 300000, hash(range), error('late')) "
                    "FROM range(400000)");
              }),
              testing::HasSubstr("late"));
  EXPECT_EQ(StoredFiles(), files);
}

TEST_P(Writers, FourProcessesLoseAndDoubleNothing) {
  Workspace workspace({}, GetParam());
  workspace.Run(Format("CREATE TABLE t (id INT, n INT) {}",
                       IsDelta() ? WithRowIds() : "PARTITIONED BY (bucket(2, id))"));
  workspace.Run("INSERT INTO t VALUES (0, 0)");
  for (int writer = 1; writer <= 4; ++writer) {
    std::string script;
    for (int i = 1; i <= 8; ++i) {
      script += Format(
          "UPDATE t SET n = n + 1 WHERE id = 0; INSERT INTO t VALUES ({0}, 0), (-{0}, 0);"
          "MERGE INTO t USING (SELECT {1} AS id, 1 AS n) s ON t.id = s.id "
          "WHEN MATCHED THEN UPDATE SET n = t.n + 1 WHEN NOT MATCHED THEN INSERT *;"
          "DELETE FROM t WHERE id = -{0}; {2}",
          100 * writer + i, i, i % 4 == writer % 4 ? "OPTIMIZE t;" : "");
    }
    WriteFile(Format("{}.sql", writer), script);
  }
  ::setenv("TARN", ProgramPath().c_str(), 1);
  const char* command = R"(ls *.sql | xargs -n 1 -P 4 "$TARN" -w warehouse -f 2>errors)";
  ASSERT_EQ(std::system(command), 0) << ReadFile("errors");  // NOLINT(bugprone-command-processor)
  EXPECT_EQ(workspace.Value("SELECT n FROM t WHERE id = 0"), "32");
  EXPECT_EQ(workspace.Value("SELECT count(*), min(n), max(n) FROM t WHERE id BETWEEN 1 AND 8"),
            "8 | 4 | 4");
  EXPECT_EQ(workspace.Value(
                "SELECT count(*), count(DISTINCT id), count(DISTINCT _row_id), min(id) FROM t"),
            "41 | 41 | 41 | 0");
}

}  // namespace
}  // namespace tarn::test
