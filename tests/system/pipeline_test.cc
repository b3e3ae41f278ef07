// Tests that crashes, faults and concurrent runs leave a pipeline's tables as a clean run would.

#include "tarn/pipeline.h"

#include <random>

#include "base/text.h"
#include "support/faulty_store.h"
#include "support/watched_store.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::HasSubstr;
using Outcome = FlowReport::Outcome;

// The appending flow exposes a batch that is applied twice, which AUTO CDC would hide.
void WritePipeline(const std::string& format, int least_version_seconds = 0) {
  WriteFile("p.sql", Format(R"(SET default_table_format = '{}';
CREATE STREAMING TABLE raw (CONSTRAINT known EXPECT (v <> 0) ON VIOLATION QUARANTINE)
TBLPROPERTIES ('pipelines.maxVersions' = '2', 'pipelines.minVersionAgeInSeconds' = '{}')
AS FROM STREAM('in/*.jsonl') WITH ('on_error' = 'quarantine', 'max_files' = 1);
CREATE FLOW now AS AUTO CDC INTO latest FROM STREAM(raw) KEYS (id) SEQUENCE BY lsn APPLY AS DELETE WHEN v = 1;
CREATE FLOW past AS AUTO CDC INTO history FROM STREAM(raw) KEYS (id) SEQUENCE BY lsn APPLY AS DELETE WHEN v = 1 STORED AS SCD TYPE 2;
CREATE FLOW copy AS INSERT INTO mirror WITH ('mode' = 'merge-on-read', 'change_type_column' = '_change_type', 'equality_columns' = 'id')
SELECT *, _change_type, _change_ordinal FROM STREAM(CHANGES(latest));
CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n, sum(v)::BIGINT AS v FROM mirror;)",
                            format, least_version_seconds));
}

void Land(int first, int last) {
  for (int file = first; file < last; ++file) {
    std::string lines = file % 2 == 0 ? "torn\n" : "";
    for (int i = 0; i < 6; ++i)
      lines += Format("{{\"id\": {}, \"lsn\": {}, \"v\": {}}}\n", (file + i) % 7,
                      (file * 37 % 101) * 10 + i, (file * 3 + i) % 5);
    WriteFile("landing", lines);
    std::filesystem::create_directories("in");
    std::filesystem::rename("landing", Format("in/{}.jsonl", file));
  }
}

Lines Tables(const std::string& warehouse) {
  Session session = Database({warehouse}).Connect();
  Lines all;
  for (const std::string query : {"FROM raw", "SELECT file, line, raw, reason FROM raw_quarantine",
                                  "FROM latest", "FROM history", "FROM mirror", "FROM total"}) {
    Result result = session.Execute(query + " ORDER BY ALL");
    all.push_back(query + "\n" + Join(RowsOf(result), "\n"));
  }
  return all;
}

// Runs the pipeline, and returns its flows' errors.
std::string RunOnce(DatabaseOptions database, const RunOptions& options = {}) {
  database.threads = 2;  // With one thread, flows would not run at once.
  std::string errors;
  for (const FlowReport& report : Pipeline(Database(database), {"p.sql"}).Run(options))
    errors += report.error ? report.error->what() : "";
  return errors;
}

Lines Undisturbed() {
  EXPECT_EQ(RunOnce({"calm"}), "");
  return Tables("calm");
}

class Pipelines : public OnBothFormats {
 protected:
  Pipelines() { WritePipeline(GetParam()); }

  // Makes a run die at each storage call in turn, always starting from the current warehouse.
  static void DieAtEveryCall(const RunOptions& options) {
    const Lines expected = Undisturbed();
    ASSERT_EQ(RunShell("mkdir -p warehouse; cp -a warehouse saved").status, 0);
    const auto store = std::make_shared<FaultyStore>();
    store->CountOnlyChanges();
    int call = 0;
    for (bool died = true; died; ++call) {
      SCOPED_TRACE(call);
      ASSERT_EQ(RunShell("rm -r warehouse; cp -a saved warehouse").status, 0);
      store->FailAt(call, true);
      ErrorOf([&] { RunOnce({.store = store}, options); });
      died = store->failed();
      ASSERT_EQ(RunOnce({}, options), "");
      ASSERT_EQ(Tables("warehouse"), expected);
    }
    EXPECT_GT(call, 30);
  }

  std::string LoggedBatchesAndRows() {
    return workspace_.Value("SELECT count(*), sum(rows) FROM tarn_flow_runs() WHERE flow = 'raw'");
  }

  Workspace workspace_;
};
INSTANTIATE_TEST_SUITE_P(Both, Pipelines, testing::ValuesIn(kFormats), FormatName);

TEST_P(Pipelines, AFirstRunMayDieAtAnyStorageCall) {
  Land(0, 1);
  DieAtEveryCall({});
}

TEST_P(Pipelines, ALaterRunMayDieAtAnyStorageCallOfItsBatchesOrItsMaintenance) {
  Land(0, 7);
  ASSERT_EQ(RunOnce({}), "");
  Land(8, 9);
  DieAtEveryCall({});
}

TEST_P(Pipelines, KillsAtRandomTimesLoseAndDoubleNothing) {
  Land(0, 40);
  std::mt19937 random(9);  // NOLINT(bugprone-random-generator-seed)
  int kills = 0;
  // The delays grow, so that a run finishes on any machine.
  for (; RunShell(Format("timeout -s KILL {:.3f} \"$TARN\" pipeline run p.sql",
                         0.001 * static_cast<double>(20 + random() % (100 + 10 * kills))))
             .status != 0;
       ++kills)
    ASSERT_EQ(ReadFile("err").find("Error"), std::string::npos) << ReadFile("err");
  EXPECT_GT(kills, 0);
  EXPECT_EQ(Tables("warehouse"), Undisturbed());
  EXPECT_EQ(LoggedBatchesAndRows(), "40 | 260");
}

TEST_P(Pipelines, TwoCopiesAtOnceCountEachInputOnce) {
  // A running query needs its version, so this pipeline keeps versions for a minute.
  WritePipeline(GetParam(), 60);
  Land(0, 30);
  const Ran ran = RunShell("tarn pipeline run p.sql & tarn pipeline run p.sql && wait $!");
  EXPECT_EQ(ran.status, 0) << ran.err;
  EXPECT_EQ(Tables("warehouse"), Undisturbed());
  EXPECT_EQ(LoggedBatchesAndRows(), "30 | 195");
}

TEST_P(Pipelines, AnotherCopyMayOvertakeAtAnyWrite) {
  WritePipeline(GetParam(), 60);
  Land(0, 1);
  const auto store = std::make_shared<WatchedStore>();
  int all = 0;
  store->on_create = [&](const std::string&) { ++all; };
  ASSERT_EQ(RunOnce({.store = store}), "");
  const Lines expected = Tables("warehouse");
  for (int at = 0; at < all; ++at) {
    std::filesystem::remove_all("warehouse");
    store->on_create = [left = at](const std::string&) mutable {
      if (left-- == 0) EXPECT_EQ(RunOnce({}), "");
    };
    ASSERT_EQ(RunOnce({.store = store}), "") << at;
    ASSERT_EQ(Tables("warehouse"), expected) << at;
  }
}

TEST_P(Pipelines, AFileThatChangesWhileItIsReadIsNotCommitted) {
  Land(0, 1);
  const auto store = std::make_shared<WatchedStore>();
  store->on_open = [](const std::string& path) {
    if (path.ends_with(".jsonl")) WriteFile(path, ReadFile(path) + "\n");
  };
  EXPECT_THAT(RunOnce({.store = store}), HasSubstr("0.jsonl' changed while it was being read"));
  EXPECT_EQ(RunOnce({}), "");
  EXPECT_EQ(Tables("warehouse"), Undisturbed());
}

TEST_P(Pipelines, AContinuousRunOutlastsAFaultAndStopsWhenAsked) {
  const auto store = std::make_shared<FaultyStore>();
  Pipeline pipeline(Database({.store = store}), {"p.sql"});
  int landed = 0;
  int faults = 0;
  const auto on_batch = [&](const FlowReport& report) {
    if (report.error && ++faults == 5) store->StopFailing();
    if (report.flow != "past" || report.outcome != Outcome::kDone) return;
    if (++landed == 4) return pipeline.Stop();
    if (landed == 2) store->FailAt(25, true);
    Land(landed, landed + 1);
  };
  Land(0, 1);
  pipeline.Run({.continuous = true, .poll_ms = 1, .on_batch = on_batch});
  EXPECT_GE(faults, 5);
  // The run may have stopped before the downstream flows, so run those now.
  ASSERT_EQ(RunOnce({}, {.refresh = {"raw", "latest", "mirror", "total"}}), "");
  EXPECT_EQ(Tables("warehouse"), Undisturbed());
}

TEST_P(Pipelines, ASignalEndsAContinuousRunCleanlyAndItsLogIsJson) {
  Land(0, 2);
  const Ran ran = RunShell(
      R"("$TARN" pipeline run p.sql --continuous --poll 10ms --log-format json 2>log.jsonl &
until grep -q '"total"' log.jsonl && grep -q '"past"' log.jsonl; do sleep 0.02; done
kill -TERM $!; wait $!)");
  EXPECT_EQ(ran.status, 0) << ReadFile("log.jsonl");
  EXPECT_EQ(workspace_.Value(
                "SELECT count(*) FROM 'log.jsonl' WHERE event = 'flow' AND outcome = 'done'"),
            "5");
  EXPECT_EQ(
      workspace_.Value(
          "SELECT rows, rejected, violations.known FROM 'log.jsonl' WHERE event = 'batch' LIMIT 1"),
      "7 | 3 | 2");
}

TEST_P(Pipelines, AFullRefreshThatDiesShowsTheOldTableOrTheNew) {
  const auto declare = [&](const char* column) {
    WriteFile("p.sql",
              Format("CREATE STREAMING TABLE t USING {} AS SELECT {} AS v FROM STREAM('in') "
                     "WITH ('max_files' = 1, 'on_error' = 'quarantine')",
                     GetParam(), column));
  };
  Land(0, 3);
  declare("1");
  ASSERT_EQ(RunOnce({}), "");
  declare("2");
  const auto store = std::make_shared<FaultyStore>();
  // Each refresh lengthens the log, so the reads could grow faster than the loop counts them.
  store->CountOnlyChanges();
  std::set<std::string> seen;
  for (int call = 0; call == 0 || store->failed(); ++call) {
    store->FailAt(call, true);
    ErrorOf([&] { RunOnce({.store = store}, {.full_refresh = {"t"}}); });
    ASSERT_EQ(RunOnce({}), "");
    seen.insert(
        workspace_.Value("SELECT count(*), sum(v), (SELECT count(*) FROM t_quarantine) FROM t"));
  }
  EXPECT_EQ(seen, (std::set<std::string>{"18 | 18 | 2", "18 | 36 | 2"}));
}

}  // namespace
}  // namespace tarn::test
