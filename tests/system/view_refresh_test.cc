// Tests a materialized view's refreshes under faults, rivals, maintenance and large inputs.

#include "base/text.h"
#include "support/faulty_store.h"
#include "support/watched_store.h"
#include "support/workspace.h"
#include "tarn/pipeline.h"

namespace tarn::test {
namespace {

using testing::HasSubstr;

constexpr std::array kQueries = {
    "SELECT t.id, t.g, u.id AS other FROM t LEFT JOIN t u ON u.id = t.g",
    "SELECT g, count(*) AS n, sum(id) AS total FROM t GROUP BY g", "FROM t ORDER BY id LIMIT 5"};

Lines SortedRows(Workspace& workspace, const std::string& query) {
  return workspace.Rows(Format("FROM ({}) ORDER BY ALL", query));
}

std::string LastRefresh(Workspace& workspace) {
  return workspace.Value(
      "SELECT refresh, refresh_reason FROM tarn_flow_runs() WHERE flow = 'v' ORDER BY version "
      "DESC");
}

class ViewRefreshes : public OnBothFormats {};
INSTANTIATE_TEST_SUITE_P(Both, ViewRefreshes, testing::ValuesIn(kFormats), FormatName);

TEST_P(ViewRefreshes, AFaultOrADeathAtAnyStorageCallLeavesTheOldRowsOrTheNew) {
  for (const char* query : kQueries) {
    const auto store = std::make_shared<FaultyStore>();
    Workspace workspace({.threads = 1, .store = store}, GetParam());
    workspace.RunScript(Format(R"(CREATE TABLE t AS SELECT i AS id, i % 3 AS g FROM range(9) r(i);
        CREATE MATERIALIZED VIEW v AS {}; UPDATE t SET id = id - 20, g = 7 WHERE id = 2)",
                               query));
    const Lines old_rows = SortedRows(workspace, "FROM v");
    const Lines new_rows = SortedRows(workspace, query);
    workspace.Reopen();
    ASSERT_EQ(RunShell("cp -a warehouse saved").status, 0);
    for (const bool dies : {true, false}) {
      int call = 0;
      for (bool has_failed = true; has_failed; ++call) {
        SCOPED_TRACE(Format("{}, call {}", query, call));
        workspace.Reopen();
        ASSERT_EQ(RunShell("rm -r warehouse; cp -a saved warehouse").status, 0);
        workspace.session();
        store->FailAt(call, dies);
        const std::string error = ErrorOf([&] { workspace.Run("REFRESH MATERIALIZED VIEW v"); });
        has_failed = store->failed();
        store->StopFailing();
        workspace.Reopen();
        ASSERT_THAT(SortedRows(workspace, "FROM v"),
                    testing::AnyOf(new_rows, error == "no error" ? new_rows : old_rows));
        workspace.Run("REFRESH MATERIALIZED VIEW v");
        ASSERT_EQ(SortedRows(workspace, "FROM v"), new_rows);
      }
      EXPECT_GT(call, 10);
    }
  }
}

// The view's rows look alike, and only their private columns tell them apart.
TEST_P(ViewRefreshes, ARivalRefreshOrCompactionMayOvertakeAtAnyWrite) {
  constexpr const char* kRefresh = "REFRESH MATERIALIZED VIEW v";
  for (const auto& [slow, quick] :
       {std::pair(kRefresh, kRefresh), {kRefresh, "OPTIMIZE v"}, {"OPTIMIZE v", kRefresh}}) {
    for (int write = 0, writes = 1; write < writes; ++write) {
      SCOPED_TRACE(Format("{} before write {} of {}", quick, write, slow));
      const auto store = std::make_shared<WatchedStore>();
      Workspace workspace({.store = store}, GetParam());
      workspace.RunScript(R"(CREATE TABLE t AS FROM range(4) r(id);
          CREATE MATERIALIZED VIEW v AS SELECT id // 100 AS same FROM t;
          INSERT INTO t VALUES (4); REFRESH MATERIALIZED VIEW v;
          DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (100))");
      writes = 0;
      store->on_create = [&](const std::string&) {
        if (writes++ == write) Database({"warehouse"}).Connect().Execute(quick);
      };
      workspace.Run(slow);
      store->on_create = nullptr;
      for (const int id : {0, 1, 3, 4}) {
        workspace.RunScript(Format("DELETE FROM t WHERE id = {}; {}", id, kRefresh));
        ASSERT_EQ(SortedRows(workspace, "FROM v"),
                  SortedRows(workspace, "SELECT id // 100 FROM t"));
        ASSERT_THAT(LastRefresh(workspace), testing::StartsWith("replace"));
      }
    }
  }
}

TEST_P(ViewRefreshes, NeverUndoARivalsReplacementOfTheView) {
  for (int open = 0;; ++open) {
    SCOPED_TRACE(open);
    const auto store = std::make_shared<WatchedStore>();
    Workspace workspace({.store = store}, GetParam());
    workspace.RunScript(R"(CREATE TABLE t AS SELECT 1 AS n; CREATE MATERIALIZED VIEW v AS FROM t;
        INSERT INTO t VALUES (2))");
    workspace.Reopen();
    int opens = 0;
    store->on_open = [&](const std::string&) {
      if (opens++ == open)
        Database({"warehouse"})
            .Connect()
            .Execute("CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT -n AS n FROM t");
    };
    workspace.Run("REFRESH MATERIALIZED VIEW v");
    store->on_open = nullptr;
    ASSERT_GT(opens, 5);
    if (opens <= open) break;  // The refresh has ended before the rival could begin.
    ASSERT_EQ(SortedRows(workspace, "FROM v"), (Lines{"-2", "-1"}));
  }
}

TEST_P(ViewRefreshes, ReadNoFileThatTheChangesCannotReach) {
  const auto store = std::make_shared<WatchedStore>();
  Workspace workspace({.store = store}, GetParam());
  workspace.RunScript(
      R"(CREATE TABLE t AS SELECT TIMESTAMP '2026-01-01' + to_hours(i) AS ts, i FROM range(99) r(i);
      CREATE MATERIALIZED VIEW v AS SELECT ts::DATE, max(i) FROM t GROUP BY ALL;
      CREATE MATERIALIZED VIEW sums AS SELECT i % 2, sum(i) FROM t GROUP BY ALL;
      CREATE MATERIALIZED VIEW odd AS FROM t WHERE i % 2 = 1)");
  const std::string old_file = workspace.Value("SELECT DISTINCT _file FROM t");
  workspace.Run("INSERT INTO t VALUES (TIMESTAMP '2026-06-01', 1)");
  int reads = 0;
  store->on_open = [&](const std::string& path) { reads += path == old_file ? 1 : 0; };
  for (const char* view : {"v", "sums", "odd"})
    EXPECT_GT(workspace.Run(Format("REFRESH MATERIALIZED VIEW {}", view)).counts().at("inserted"),
              0);
  EXPECT_EQ(reads, 0);
  workspace.Run("REFRESH MATERIALIZED VIEW v FULL");
  EXPECT_GT(reads, 0);
}

TEST_P(ViewRefreshes, AutoComputesInFullWhenMuchHasChangedButIncrementalNeverDoes) {
  Workspace workspace({}, GetParam());
  constexpr const char* kQuery = "SELECT id % 4 AS g, max(n) FROM t GROUP BY g";
  workspace.RunScript(Format(R"(CREATE TABLE t AS SELECT id, id AS n FROM range(200000) r(id);
      CREATE MATERIALIZED VIEW v AS {0};
      CREATE MATERIALIZED VIEW always REFRESH POLICY INCREMENTAL AS {0})",
                             kQuery));
  for (const auto& [where, reason] :
       {std::pair("id = 199999", "replace"),
        {"id < 100000", "full | A large part of an input has changed."}}) {
    workspace.RunScript(
        Format("UPDATE t SET n = n + 500000 WHERE {}; REFRESH MATERIALIZED VIEW v", where));
    EXPECT_THAT(LastRefresh(workspace), testing::StartsWith(reason));
    EXPECT_THAT(workspace.Run("REFRESH MATERIALIZED VIEW always").summary(),
                HasSubstr("incrementally"));
    EXPECT_EQ(SortedRows(workspace, "FROM v"), SortedRows(workspace, kQuery));
    EXPECT_EQ(SortedRows(workspace, "FROM always"), SortedRows(workspace, kQuery));
  }
  workspace.RunScript(Format(R"(CREATE OR REPLACE MATERIALIZED VIEW v AS {};
      DELETE FROM t WHERE id < 3; REFRESH MATERIALIZED VIEW v)",
                             kQuery));
  EXPECT_EQ(LastRefresh(workspace), "full | The changes affect too many of the view's rows.");
}

TEST_P(ViewRefreshes, AViewTooLargeToCompareInMemoryIsWrittenAnew) {
  Workspace workspace({.memory_limit_bytes = 128 << 20}, GetParam());
  workspace.RunScript(R"(CREATE TABLE t AS FROM range(1000000) r(id);
      CREATE MATERIALIZED VIEW v AS FROM t; DELETE FROM t WHERE id = 5)");
  EXPECT_EQ(workspace.Run("REFRESH MATERIALIZED VIEW v").counts().at("deleted"), 1);
  EXPECT_EQ(workspace.Run("REFRESH MATERIALIZED VIEW v FULL").counts().at("deleted"), 999999);
  EXPECT_EQ(workspace.Value("SELECT count(*), sum(id) FROM v"), "999999 | 499999499995");
}

TEST_P(ViewRefreshes, APipelinesMaintenanceKeepsTheVersionThatAViewLastRead) {
  Workspace workspace({}, GetParam());
  WriteFile("p.sql", Format(R"(CREATE STREAMING TABLE t USING {} TBLPROPERTIES (
      'pipelines.maxVersions' = '1', 'pipelines.minVersionAgeInSeconds' = '0');
      CREATE FLOW f AS AUTO CDC INTO t FROM STREAM('in') KEYS (id) SEQUENCE BY n)",
                            GetParam()));
  int files = 0;
  const auto run = [&](int count) {
    for (const int end = files + count; files < end; ++files) {
      WriteFile(Format("in/{}.csv", files), Format("id,n\n{},{}\n", files % 2, files));
      ASSERT_FALSE(Pipeline(Database({"warehouse"}), {"p.sql"}).Run().at(0).error);
    }
  };
  run(1);
  workspace.Run("CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM t");
  run(12);
  const size_t kept = workspace.Rows("DESCRIBE HISTORY t").size();
  workspace.Run("REFRESH MATERIALIZED VIEW v");
  EXPECT_THAT(LastRefresh(workspace), testing::StartsWith("merge"));
  EXPECT_EQ(workspace.Value("FROM v"), "23");
  run(1);
  EXPECT_LT(workspace.Rows("DESCRIBE HISTORY t").size(), kept / 2);
}

TEST(ViewStatements, TakeNoParametersAndNeedTheRightToWrite) {
  Workspace workspace;
  EXPECT_THAT(ErrorOf([&] {
                Session& session = workspace.session();
                session.Execute(session.Prepare("CREATE MATERIALIZED VIEW v AS SELECT $1 AS n"),
                                {Datum()});
              }),
              HasSubstr("takes no parameters"));
  workspace.Run("CREATE MATERIALIZED VIEW v AS SELECT 1 AS n");
  Session reader = Database({.warehouse = "warehouse", .is_read_only = true}).Connect();
  EXPECT_THAT(ErrorOf([&] { reader.Execute("REFRESH MATERIALIZED VIEW v"); }),
              HasSubstr("read-only"));
}

}  // namespace
}  // namespace tarn::test
