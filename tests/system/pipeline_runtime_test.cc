// Tests how the flows of one run share input, run at once, are parked, and are reloaded.

#include <future>
#include <latch>

#include "base/text.h"
#include "base/time.h"
#include "io/storage/routed_store.h"
#include "simulation/seeded_world.h"
#include "support/memory_store.h"
#include "support/watched_store.h"
#include "support/workspace.h"
#include "tarn/pipeline.h"

namespace tarn::test {
namespace {

using Phase = FlowState::Phase;

void Arrive(const std::string& path, const std::string& text) {
  WriteFile("landing", text);
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  std::filesystem::rename("landing", path);
}

std::string EventFor(int table, int id) {
  return Format(
      R"({{"op": "c", "after": {{"id": {1}}}, "source": {{"table": "t{0}", "lsn": {1}}}}})"
      "\n",
      table, id);
}

// Returns the errors of a run's flows.
std::string ErrorsOf(const std::vector<FlowReport>& reports) {
  std::string errors;
  for (const FlowReport& report : reports) errors += report.error ? report.error->what() : "";
  return errors;
}

// A continuous run on another thread, which is stopped when the object is destroyed.
class Running {
 public:
  explicit Running(const Database& database) : pipeline(database, {"p.sql"}) {
    const auto on_reload = [this](const std::optional<Error>& error) {
      reloaded_.set_value(error ? error->what() : "");
    };
    reports_ = std::async(std::launch::async, [this, on_reload] {
      return pipeline.Run({.continuous = true, .poll_ms = 5, .on_reload = on_reload});
    });
  }
  ~Running() { pipeline.Stop(); }

  std::vector<FlowReport> Stop() {
    pipeline.Stop();
    return reports_.get();
  }

  // Returns the reload's error, or an empty string.
  std::string Reload() {
    std::future<std::string> result = (reloaded_ = {}).get_future();
    pipeline.Reload();
    return result.get();
  }

  // Waits until the flow has read `rows` and is in `phase`, and returns its state.
  FlowState Await(const std::string& name, Phase phase, int64_t rows) const {
    for (int attempt = 0; attempt < 12'000; ++attempt) {
      for (const FlowState& flow : pipeline.flows()) {
        if (flow.flow == name && flow.phase == phase && flow.rows == rows) return flow;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    throw std::runtime_error("The flow " + name + " did not get there");
  }

  Pipeline pipeline;

 private:
  std::promise<std::string> reloaded_;
  std::future<std::vector<FlowReport>> reports_;
};

class Runtime : public OnBothFormats {
 protected:
  static void Declare(const std::string& sql) {
    WriteFile("p.sql", Format("SET default_table_format = '{}';\n{}", GetParam(), sql));
  }

  static void DeclareReplicas(int tables) {
    std::string sql = "CREATE MATERIALIZED VIEW seen AS SELECT count(*) AS n FROM t1;";
    for (int i = 0; i < tables; ++i) {
      sql += Format(
          "CREATE FLOW t{0} AS AUTO CDC INTO t{0} FROM STREAM('in') WITH ('format' = 'debezium', "
          "'table' = 't{0}') KEYS (id);",
          i);
    }
    Declare(sql);
  }

  static std::string CommitsOf(const Database& database) {
    Lines commits;
    for (const auto& [table, totals] : database.activity().tables)
      commits.push_back(Format("{} {}", table.substr(table.rfind('.') + 1), totals.commits));
    return Join(commits, ", ");
  }

  Workspace workspace_;
};
INSTANTIATE_TEST_SUITE_P(Both, Runtime, testing::ValuesIn(kFormats), FormatName);

TEST_P(Runtime, FlowsAtOnceReadASharedFileOnceAndOnlyItsTableCommits) {
  DeclareReplicas(12);
  std::string events;
  for (int id = 1; id <= 36; ++id) events += EventFor(id % 12, id);
  Arrive("in/1.jsonl", events);
  const auto store = std::make_shared<WatchedStore>();
  int opens = 0;
  store->on_open = [&](const std::string& path) { opens += path.ends_with(".jsonl") ? 1 : 0; };
  ASSERT_EQ(ErrorsOf(Pipeline(Database({.threads = 2, .store = store}), {"p.sql"}).Run()), "");
  EXPECT_EQ(std::exchange(opens, 0), 2);  // once for the events, and once for the checksum
  EXPECT_EQ(workspace_.Rows("FROM t5 ORDER BY id"), (Lines{"5", "17", "29"}));

  Arrive("in/2.jsonl", EventFor(5, 100));
  for (const char* commits : {"t5 1", ""}) {
    const Database database({.threads = 2, .store = store});
    ASSERT_EQ(ErrorsOf(Pipeline(database, {"p.sql"}).Run()), "");
    EXPECT_EQ(CommitsOf(database), commits);
    EXPECT_EQ(opens, 2);
  }
}

TEST_P(Runtime, FlowsAtOnceDoNotWaitForASlowTable) {
  Declare(
      "CREATE STREAMING TABLE slow AS FROM STREAM('slow'); CREATE STREAMING TABLE quick AS FROM "
      "STREAM('quick');");
  Arrive("slow/1.jsonl", R"({"id": 1})");
  Arrive("quick/1.jsonl", R"({"id": 1})");
  // The slow flow cannot open its file until the quick flow has committed.
  struct Gate final : storage::RoutedStore {
    ObjectStore& StoreForRead(const std::string& path) override {
      if (path.ends_with("slow/1.jsonl")) is_open.wait();
      return *disk;
    }
    std::latch is_open{1};
    const std::shared_ptr<ObjectStore> disk = storage::MakeLocalStore();
  };
  const auto store = std::make_shared<Gate>();
  Lines order;
  const auto on_batch = [&](const FlowReport& report) {
    if (order.emplace_back(report.flow) == "quick") store->is_open.count_down();
  };
  ASSERT_EQ(ErrorsOf(Pipeline(Database({.threads = 2, .store = store}), {"p.sql"})
                         .Run({.on_batch = on_batch})),
            "");
  EXPECT_EQ(order, (Lines{"quick", "slow"}));
}

TEST_P(Runtime, FlowsAtOnceFitInASmallMemoryLimit) {
  std::string sql;
  for (int i = 0; i < 6; ++i)
    sql += Format(
        "CREATE FLOW f{0} AS AUTO CDC INTO t{0} FROM STREAM('in') KEYS (id) SEQUENCE BY v;", i);
  Declare(sql);
  std::filesystem::create_directory("in");
  workspace_.Run(
      "COPY (SELECT range AS id, md5(range::STRING) AS text, 1 AS v FROM range(200000)) TO "
      "'in/1.parquet'");
  const Database database({.memory_limit_bytes = uint64_t{200} << 20, .threads = 2});
  ASSERT_EQ(ErrorsOf(Pipeline(database, {"p.sql"}).Run()), "");
  EXPECT_EQ(workspace_.Value("SELECT count(*), (SELECT count(*) FROM t0) FROM t5"),
            "200000 | 200000");
}

TEST_P(Runtime, AContinuousRunParksAFailedFlowUntilItsInputIsFixed) {
  Declare(R"(CREATE STREAMING TABLE a (id INT) AS FROM STREAM('a');
CREATE STREAMING TABLE below AS FROM STREAM(a); CREATE STREAMING TABLE b AS FROM STREAM('b');)");
  Arrive("a/1.jsonl", R"({"id": 1})");
  Arrive("b/1.jsonl", R"({"id": 1})");
  Running run(Database({.threads = 2}));
  run.Await("below", Phase::kUpToDate, 1);
  Arrive("a/2.jsonl", "torn");
  EXPECT_THAT(run.Await("a", Phase::kFailed, 1).error.value().what(),
              testing::HasSubstr("2.jsonl"));
  run.Await("below", Phase::kBlocked, 1);
  Arrive("b/2.jsonl", R"({"id": 2})");
  run.Await("b", Phase::kUpToDate, 2);
  EXPECT_EQ(RunShell("tarn pipeline status p.sql").status, 1);

  Arrive("a/2.jsonl", R"({"id": 2})");
  run.Await("below", Phase::kUpToDate, 2);
  EXPECT_EQ(run.Await("a", Phase::kUpToDate, 2).lag_ms, 0);
  EXPECT_EQ(RunShell("tarn pipeline status p.sql").status, 0);
  EXPECT_EQ(ErrorsOf(run.Stop()), "");
}

TEST_P(Runtime, AContinuousRunThatStopsWithAParkedFlowReportsIt) {
  Declare(
      "CREATE STREAMING TABLE a AS FROM STREAM('missing'); CREATE STREAMING TABLE below AS FROM "
      "STREAM(a);");
  Running run(Database({.threads = 2}));
  run.Await("a", Phase::kFailed, 0);
  const std::vector<FlowReport> reports = run.Stop();
  EXPECT_EQ(reports.at(0).outcome, FlowReport::Outcome::kFailed);
  EXPECT_THAT(ErrorsOf(reports), testing::HasSubstr("missing"));
  EXPECT_EQ(reports.at(1).outcome, FlowReport::Outcome::kSkipped);
}

TEST_P(Runtime, AContinuousRunThatStopsLeavesABatchThatLostToTheNextRun) {
  Declare("CREATE FLOW f AS AUTO CDC INTO t FROM STREAM('in') KEYS (id) SEQUENCE BY v;");
  Arrive("in/1.jsonl", R"({"id": 1, "v": 1, "name": "first"})");
  ASSERT_EQ(ErrorsOf(Pipeline(Database(), {"p.sql"}).Run()), "");
  Arrive("in/2.jsonl", R"({"id": 1, "v": 2, "name": "second"})");
  const auto store = std::make_shared<WatchedStore>();
  Pipeline stopped(Database({.store = store}), {"p.sql"});
  bool has_stopped = false;
  store->on_create = [&](const std::string& path) {
    if (!path.ends_with(".parquet") || std::exchange(has_stopped, true)) return;
    workspace_.Run("UPDATE t SET name = 'edited'");
    stopped.Stop();
  };
  EXPECT_EQ(ErrorsOf(stopped.Run({.continuous = true})), "");
  EXPECT_EQ(workspace_.Value("SELECT name FROM t"), "edited");
  EXPECT_EQ(ErrorsOf(Pipeline(Database(), {"p.sql"}).Run()), "");
  EXPECT_EQ(workspace_.Value("SELECT name FROM t"), "second");
}

TEST_P(Runtime, AContinuousRunNoticesOtherWritersAndFilesThatComeOfAge) {
  Declare(R"(CREATE STREAMING TABLE copy AS FROM STREAM(source);
CREATE STREAMING TABLE aged (id INT) AS FROM STREAM('in') WITH ('min_age' = '300ms');)");
  workspace_.Run("CREATE TABLE source AS SELECT 1 AS id");
  Arrive("in/1.jsonl", R"({"id": 1})");
  Running run(Database({.threads = 2}));
  run.Await("aged", Phase::kUpToDate, 1);
  run.Await("copy", Phase::kUpToDate, 1);
  workspace_.Run("INSERT INTO source VALUES (2)");
  run.Await("copy", Phase::kUpToDate, 2);
  // A restore to the empty table rewinds the flow.
  Arrive("in/2.jsonl", R"({"id": 2})");
  run.Await("aged", Phase::kUpToDate, 2);
  workspace_.Run(
      Format("RESTORE aged TO VERSION AS OF {}", GetParam() == std::string("delta") ? 0 : 1));
  run.Await("aged", Phase::kUpToDate, 4);
  EXPECT_EQ(workspace_.Rows("FROM aged ORDER BY id"), (Lines{"1", "2"}));
}

TEST_P(Runtime, AContinuousRunThatWaitsForColumnsTakesAFileThatArrivesMeanwhile) {
  Declare("CREATE STREAMING TABLE t AS FROM STREAM('in') WITH ('max_files' = 1);");
  for (int file = 0; file < 8; ++file) Arrive(Format("in/{}.jsonl", file), R"({"id": null})");
  const auto store = std::make_shared<WatchedStore>();
  store->on_open = [is_first = true](const std::string& path) mutable {
    if (!path.ends_with(".jsonl") || !std::exchange(is_first, false)) return;
    Arrive("in/9.jsonl", R"({"id": 1})");
    std::this_thread::sleep_for(
        std::chrono::milliseconds(50));  // A poll finds it during this batch.
  };
  Running(Database({.threads = 2, .store = store})).Await("t", Phase::kUpToDate, 9);
}

TEST_P(Runtime, AFileThatIsListedHalfwayThroughItsMoveIsNotReadAgain) {
  Declare("CREATE STREAMING TABLE t AS FROM STREAM('in') WITH ('max_files' = 1);");
  Arrive("in/1.jsonl", R"({"id": 1})");
  ASSERT_EQ(ErrorsOf(Pipeline(Database(), {"p.sql"}).Run()), "");
  Arrive("in/2.jsonl", R"({"id": 2})");
  Arrive("in/moved.jsonl", "");
  Arrive("in/0.jsonl", R"({"id": 0})");
  bool has_moved = false;
  const auto on_batch = [&](const FlowReport&) {
    if (!std::exchange(has_moved, true)) std::filesystem::rename("in/1.jsonl", "in/moved.jsonl");
  };
  for (int run = 0; run < 2; ++run)
    ASSERT_EQ(ErrorsOf(Pipeline(Database(), {"p.sql"}).Run({.on_batch = on_batch})), "");
  EXPECT_EQ(workspace_.Rows("FROM t ORDER BY id"), (Lines{"0", "1", "2"}));
}

TEST_P(Runtime, AContinuousRunReloadsOnlyFilesThatLoad) {
  const std::string first = "CREATE STREAMING TABLE a AS FROM STREAM('in');";
  Declare(first);
  Arrive("in/1.jsonl", R"({"id": 1})");
  Running run(Database({.threads = 2}));
  run.Await("a", Phase::kUpToDate, 1);
  Declare(first + "CREATE STREAMING TABEL b");
  EXPECT_THAT(run.Reload(), testing::HasSubstr("TABEL"));
  Arrive("in/2.jsonl", R"({"id": 2})");
  run.Await("a", Phase::kUpToDate, 2);

  Declare(first + "CREATE NAMESPACE gold; CREATE STREAMING TABLE gold.b AS FROM STREAM(a);");
  EXPECT_EQ(run.Reload(), "");
  run.Await("b", Phase::kUpToDate, 2);
  EXPECT_EQ(run.Stop().at(0).counts.at("rows"), 2);
  EXPECT_EQ(workspace_.Value("SELECT count(*) FROM a"), "2");
}

TEST_P(Runtime, AContinuousRunLosesNothingBesideItsOwnCompactionAndUsersStatements) {
  Declare(
      R"(CREATE FLOW f AS AUTO CDC INTO t FROM STREAM('in') WITH ('max_files' = 1) KEYS (id) SEQUENCE BY v;
CREATE STREAMING TABLE log AS FROM STREAM('in') WITH ('max_files' = 1);)");
  const auto land = [](int file) {
    Arrive(Format("in/{:04}.jsonl", file),
           Format("{{\"id\": {0}, \"v\": {1}}}\n{{\"id\": -{1}, \"v\": {1}}}\n", file % 7, file));
  };
  land(1);
  Running run(Database({.threads = 2}));
  run.Await("f", Phase::kUpToDate, 2);
  run.Await("log", Phase::kUpToDate, 2);
  int files = 1;
  for (const char* sql :
       {"DELETE FROM log WHERE id < -1", "OPTIMIZE t", "ANALYZE t", "REORG TABLE t APPLY (PURGE)",
        "UPDATE log SET v = 0", "DELETE FROM t WHERE id = -1"}) {
    for (const int last = files + 12; files < last;) land(++files);
    EXPECT_EQ(ErrorOf([&] { workspace_.Run(sql); }), "no error") << sql;
  }
  run.Await("f", Phase::kUpToDate, int64_t{2} * files);
  run.Await("log", Phase::kUpToDate, int64_t{2} * files);
  EXPECT_EQ(ErrorsOf(run.Stop()), "");
  EXPECT_EQ(workspace_.Value("SELECT count(*) FROM log WHERE id >= 0"), std::to_string(files));
  EXPECT_EQ(workspace_.Value("SELECT count(*), count(DISTINCT id), sum(v) FILTER (id >= 0) FROM t"),
            Format("{0} | {0} | {1}", files + 6, 7 * files - 21));
}

TEST_P(Runtime, AFileThatComesBackIsKnownForAWeekAndIsThenRefused) {
  const auto store = std::make_shared<MemoryStore>();
  SeededWorld world(Dice(1));
  const auto run = [&] { return ErrorsOf(Pipeline(Database({.store = store}), {"/p.sql"}).Run()); };
  const int64_t written_ms = NowMillis();
  const auto put = [&](int file, int64_t modified_ms) {
    store->Put(Format("/in/{}.csv", file), Format("id\n{}\n", file), modified_ms);
  };
  store->Put("/p.sql",
             Format("CREATE STREAMING TABLE t USING {} AS FROM STREAM('/in')", GetParam()), 0);
  for (int file = 0; file < 120; ++file) put(file, written_ms);
  ASSERT_EQ(run(), "");
  for (int file = 0; file < 120; ++file) store->Remove(Format("/in/{}.csv", file));
  world.Pass(kMillisPerDay);
  put(200, NowMillis());
  ASSERT_EQ(run(), "");
  put(7, written_ms);
  put(201, written_ms);
  ASSERT_EQ(run(), "");

  world.Pass(8 * kMillisPerDay);
  put(202, NowMillis());
  ASSERT_EQ(run(), "");
  put(8, written_ms);
  EXPECT_THAT(
      run(), testing::ContainsRegex("'/in/8.csv' was last modified at .* removed over a week ago"));
  Result rows =
      Database({.store = store}).Connect().Execute("SELECT count(*), count(DISTINCT id) FROM t");
  EXPECT_EQ(RowsOf(rows), Lines{"123 | 123"});
}

}  // namespace
}  // namespace tarn::test
