// Tests that a statement moves past the commits that do not affect it, and finishes however busy
// its table is.

#include <thread>

#include "base/text.h"
#include "base/time.h"
#include "io/storage/path.h"
#include "support/watched_store.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

constexpr const char* kApplyToKey3 =
    "AUTO CDC INTO t FROM (SELECT 3 AS id, 30 AS v, 9 AS seq) KEYS (id) SEQUENCE BY seq";

constexpr const char* kApplyToAll = R"(AUTO CDC INTO t
FROM (SELECT 1000 + range::INT AS id, 1 AS v, 2 AS seq FROM range(100000)) KEYS (id) SEQUENCE BY seq)";

constexpr std::array kVariantNames = {"iceberg", "iceberg_v2", "delta", "delta_tracked"};

class BusyTable : public testing::TestWithParam<const char*> {
 protected:
  // The table has several files, and a deleted row. Without `has_keys`, it also has equal rows.
  void Create(bool has_keys) {
    workspace_.RunScript(Format(
        "DROP TABLE IF EXISTS t PURGE; CREATE TABLE t (id INT, v INT, seq INT) {}", GetParam()));
    for (int file = 0; file < 3; ++file) {
      const std::string rows =
          Format("(SELECT {} AS id, 0 AS v, 1 AS seq FROM range(20))",
                 has_keys ? Format("(20 * {} + range)::INT", file) : "range::INT");
      workspace_.Run(has_keys ? Format("AUTO CDC INTO t FROM {} KEYS (id) SEQUENCE BY seq", rows)
                              : "INSERT INTO t " + rows);
    }
    workspace_.Run("DELETE FROM t WHERE id = 1");
  }

  static std::filesystem::path ClaimFolder() {
    const auto is_state = [](const std::string& path) {
      return path.find("/_tarn/state-") != std::string::npos;
    };
    const std::set<std::string> files = StoredFiles();
    return std::filesystem::path(*std::ranges::find_if(files, is_state)).parent_path() / "turns";
  }

  static bool IsClaim(const std::string& path) { return path.find("/turns/") != std::string::npos; }

  Lines Contents() { return workspace_.Rows("FROM t ORDER BY ALL"); }

  // Has `rival` commit while `statement` is running. The table must end up as if the rival had run
  // first. Returns whether the statement was run only once.
  bool RunsOnce(bool has_keys, const std::string& statement, const std::string& rival) {
    SCOPED_TRACE(statement + " beside " + rival);
    Create(has_keys);
    workspace_.RunScript(rival + ";" + statement);
    const Lines expected = Contents();
    Create(has_keys);
    const auto store = std::make_shared<WatchedStore>();
    std::string first_file;
    store->on_create = [&](const std::string& path) {
      if (!first_file.empty()) return;
      first_file = storage::WithoutFileScheme(path);
      workspace_.RunScript(rival);
    };
    const Database database({.store = store});
    Session session = database.Connect();
    // A transaction is never run again, so it commits only if it can be moved.
    const bool is_maintenance = statement.starts_with("OPTIMIZE") || statement.starts_with("REORG");
    const std::string error = ErrorOf([&] {
      session.ExecuteScript(is_maintenance ? statement : "BEGIN;" + statement + ";COMMIT",
                            [](Result&) {});
    });
    EXPECT_NE(first_file, "");
    if (error != "no error") {
      EXPECT_THAT(error, testing::StartsWith("[40001]"));
      workspace_.Run(statement);
    }
    EXPECT_EQ(Contents(), expected);
    // A statement that runs again first removes its files.
    return error == "no error" && (!is_maintenance || std::filesystem::exists(first_file));
  }

  Workspace workspace_;
};
INSTANTIATE_TEST_SUITE_P(All, BusyTable,
                         testing::Values("USING iceberg",
                                         "USING iceberg TBLPROPERTIES ('format-version' = '2')",
                                         "USING delta",
                                         "USING delta TBLPROPERTIES ('delta.enableRowTracking' = "
                                         "'true', 'delta.enableChangeDataFeed' = 'true')"),
                         [](const auto& info) { return kVariantNames.at(info.index); });

TEST_P(BusyTable, AChangeOfRowsAndACompactionMovePastEachOther) {
  for (const char* change :
       {"DELETE FROM t WHERE id IN (2, 25)", "UPDATE t SET v = 5 WHERE id = 4"}) {
    EXPECT_TRUE(RunsOnce(false, change, "OPTIMIZE t"));
    EXPECT_TRUE(RunsOnce(false, "OPTIMIZE t", change));
  }
  EXPECT_TRUE(RunsOnce(true, kApplyToKey3, "OPTIMIZE t"));
  EXPECT_TRUE(RunsOnce(true, "OPTIMIZE t", kApplyToKey3));
}

TEST_P(BusyTable, ACompactionDoesNotCarryARowPastItsPurge) {
  const std::string purge = "DELETE FROM t WHERE id = 25; REORG TABLE t APPLY (PURGE)";
  EXPECT_FALSE(RunsOnce(true, "OPTIMIZE t", purge));
  EXPECT_EQ(workspace_.Value("SELECT sum(record_count) FROM t.files"), "58");
  EXPECT_FALSE(RunsOnce(true, "REORG TABLE t APPLY (PURGE)", "DELETE FROM t WHERE id = 25"));
  EXPECT_EQ(workspace_.Value("SELECT sum(record_count) FROM t.files"), "58");
  EXPECT_TRUE(RunsOnce(true, "REORG TABLE t APPLY (PURGE)", "INSERT INTO t VALUES (100, 0, 1)"));
}

TEST_P(BusyTable, AnApplyMovesPastAnAppendOnlyIfItsKeysCannotMatch) {
  EXPECT_TRUE(RunsOnce(true, kApplyToKey3, "INSERT INTO t VALUES (100, 0, 1)"));
  EXPECT_FALSE(RunsOnce(
      true, "AUTO CDC INTO t FROM (SELECT 100 AS id, 7 AS v, 9 AS seq) KEYS (id) SEQUENCE BY seq",
      "INSERT INTO t VALUES (100, 0, 1)"));
  EXPECT_FALSE(RunsOnce(
      true, kApplyToKey3,
      "AUTO CDC INTO t FROM (SELECT 3 AS id, 31 AS v, 10 AS seq) KEYS (id) SEQUENCE BY seq"));
}

TEST_P(BusyTable, EveryStatementFinishesBesideSteadyCommits) {
  Create(true);
  workspace_.Run(
      "AUTO CDC INTO t FROM (SELECT 1000 + range::INT AS id, 0 AS v, 1 AS seq FROM range(100000)) "
      "KEYS (id) SEQUENCE BY seq");
  std::atomic<int> commits = 0;
  std::jthread rival([&](const std::stop_token& stop) {
    Session session = Database().Connect();
    for (; !stop.stop_requested(); ++commits) {
      const int n = commits;
      const std::string sql = n % 2 == 0 ? Format("INSERT INTO t VALUES (-{}, 0, 1)", n + 1)
                                         : Format(
                                               "AUTO CDC INTO t FROM (SELECT 2 AS id, {0} AS v, "
                                               "{0} + 1 AS seq) KEYS (id) SEQUENCE BY seq",
                                               n);
      ASSERT_EQ(ErrorOf([&] { session.Execute(sql); }), "no error") << sql;
    }
  });
  for (const char* sql :
       {kApplyToAll, "DELETE FROM t WHERE id % 10 = 7 AND v = 1", "OPTIMIZE t", "ANALYZE t",
        "MERGE INTO t USING (SELECT 1008 AS id) s ON t.id = s.id WHEN MATCHED THEN DELETE",
        "REORG TABLE t APPLY (PURGE)"}) {
    for (const int before = commits; commits == before && !HasFailure();) std::this_thread::yield();
    EXPECT_EQ(ErrorOf([&] { workspace_.Run(sql); }), "no error") << sql;
  }
  rival.request_stop();
  rival.join();
  EXPECT_EQ(workspace_.Value("SELECT count(*) FILTER (id < 0), sum(v) FILTER (id >= 1000), max(v) "
                             "FILTER (id = 2) FROM t"),
            Format("{} | 89999 | {}", (commits + 1) / 2, commits / 2 * 2 - 1));
}

TEST_P(BusyTable, TheTurnOfAWriterThatDiedRunsOut) {
  Create(true);
  WriteFile(ClaimFolder() / "v1-001700000000000-1800000-1", "");
  workspace_.Run("INSERT INTO t VALUES (100, 0, 1)");
  EXPECT_EQ(FilesUnder(ClaimFolder()), std::set<std::string>());
}

// If a renewal let the waiting writer through, that writer's commit would defeat the next attempt
// too, and so on until the statement gave up.
TEST_P(BusyTable, AWriterWaitsThroughTheRenewalsOfATurnButNotForLaterTurns) {
  Create(true);
  const std::filesystem::path folder = ClaimFolder();
  const auto claim = [start_ms = NowMillis()](int renewal, int owner) {
    return Format("v1-{:015}-1800000-{}", start_ms + renewal, owner);
  };
  WriteFile(folder / claim(0, 7), "");
  const auto store = std::make_shared<WatchedStore>();
  Lines awaited;
  store->on_stat = [&](const std::string& path) {
    if (!IsClaim(path)) return;
    awaited.emplace_back(storage::FileName(path));
    const int count = static_cast<int>(awaited.size());
    if (count <= 3) WriteFile(folder / claim(count, count < 3 ? 7 : 8), "");
    std::filesystem::remove(folder / awaited.back());
  };
  Database({.store = store}).Connect().Execute("INSERT INTO t VALUES (100, 0, 1)");
  EXPECT_EQ(awaited, (Lines{claim(0, 7), claim(1, 7), claim(2, 7)}));
}

TEST_P(BusyTable, AnAppendThatHasLostARaceWaitsForATurnThatBeganMeanwhile) {
  Create(true);
  const std::filesystem::path claim = ClaimFolder() / Format("v1-{:015}-1800000-7", NowMillis());
  const auto store = std::make_shared<WatchedStore>();
  bool has_lost = false;
  store->on_create = [&](const std::string& path) {
    if (!path.ends_with(".json") || std::exchange(has_lost, true)) return;
    workspace_.Run("INSERT INTO t VALUES (101, 0, 1)");
    WriteFile(claim, "");
  };
  Lines seen_during_turn;
  store->on_stat = [&](const std::string& path) {
    if (!IsClaim(path)) return;
    seen_during_turn = workspace_.Rows("SELECT id FROM t WHERE id >= 100");
    std::filesystem::remove(claim);
  };
  Database({.store = store}).Connect().Execute("INSERT INTO t VALUES (100, 0, 1)");
  EXPECT_EQ(seen_during_turn, Lines{"101"});
  EXPECT_EQ(workspace_.Rows("SELECT id FROM t WHERE id >= 100 ORDER BY id"), (Lines{"100", "101"}));
}

TEST_P(BusyTable, ATurnThatLosesIsRenewedWithoutAGapThreeTimesAndThenGivenUp) {
  Create(true);
  const std::filesystem::path folder = ClaimFolder();
  std::filesystem::create_directories(folder);
  const auto store = std::make_shared<WatchedStore>();
  std::vector<size_t> held_at_each_claim;
  std::set<std::string> owners;
  int rival_commits = 0;
  store->on_create = [&](const std::string& path) {
    if (IsClaim(path)) {
      held_at_each_claim.push_back(FilesUnder(folder).size());
      owners.insert(path.substr(path.rfind('-')));
    } else if (held_at_each_claim.size() < 5) {
      // The rival does not see the claim, like a writer that was already committing.
      std::filesystem::rename(folder, "hidden");
      workspace_.Run("INSERT INTO t VALUES (3, 0, 1)");
      std::filesystem::rename("hidden", folder);
      ++rival_commits;
    }
  };
  Database({.store = store}).Connect().Execute("UPDATE t SET v = 5 WHERE id = 3");
  EXPECT_EQ(held_at_each_claim, (std::vector<size_t>{0, 1, 1, 1, 0}));
  EXPECT_EQ(owners.size(), 2);
  EXPECT_EQ(FilesUnder(folder), std::set<std::string>());
  EXPECT_EQ(workspace_.Value("SELECT count(*) FROM t WHERE v = 5"),
            std::to_string(rival_commits + 1));
}

TEST_P(BusyTable, ALoadedTableReadsOnlyWhatIsNew) {
  Create(false);
  const auto store = std::make_shared<WatchedStore>();
  Lines opened;
  store->on_open = [&](const std::string& path) {
    if (path.ends_with(".json") || path.ends_with(".avro")) opened.push_back(path);
  };
  const Database database({.store = store});
  const auto count = [&] {
    Result result = database.Connect().Execute("SELECT count(*) FROM t");
    return RowsOf(result).at(0);
  };
  EXPECT_EQ(count(), "57");
  Lines at_first = std::exchange(opened, {});
  EXPECT_GT(at_first.size(), 3);
  // A Delta log's last entry is read again, to see that the log is still the same one.
  const auto is_last_entry = [](const std::string& path) { return path.ends_with("00004.json"); };
  std::erase_if(at_first, is_last_entry);
  EXPECT_EQ(count(), "57");
  std::erase_if(opened, is_last_entry);
  EXPECT_EQ(opened, Lines());
  workspace_.Run("INSERT INTO t VALUES (100, 0, 1)");
  EXPECT_EQ(count(), "58");
  EXPECT_THAT(opened, testing::Each(testing::Not(testing::AnyOfArray(at_first))));
  // A table of the same name is another table.
  Create(true);
  EXPECT_EQ(count(), "59");
}

}  // namespace
}  // namespace tarn::test
