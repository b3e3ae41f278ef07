// A deterministic simulation of several copies of one pipeline, and of statements on its tables,
// over a store that stalls and fails. Input arrives and is moved meanwhile. After each turn, every
// input file must be in a table whole or not at all, and never twice. At the end, one undisturbed
// run must leave the tables that the model has.

#include <iostream>

#include "base/text.h"
#include "simulation/process.h"
#include "simulation/seeded_world.h"
#include "tarn/pipeline.h"

namespace tarn::test {
namespace {

// The three flows on /in share its files, and most files have nothing for most of them. The table
// `log` has two flows and takes appends, so it shows anything that is read twice.
constexpr const char* kSimulatedPipeline = R"(SET default_table_format = '${format}';
CREATE STREAMING TABLE log (id INT, v INT, file INT);
CREATE FLOW a AS INSERT INTO log BY NAME SELECT id, v, file
FROM STREAM('/in') WITH ('format' = 'debezium', 'table' = 'a', 'max_files' = 2, 'schema' = 'id INT, v INT, file INT');
CREATE FLOW b AS INSERT INTO log BY NAME SELECT id, v, file
FROM STREAM('/in') WITH ('format' = 'debezium', 'table' = 'b', 'max_files' = 3, 'schema' = 'id INT, v INT, file INT') WHERE file % 3 > 0;
CREATE FLOW c AS AUTO CDC INTO latest
FROM STREAM('/in') WITH ('format' = 'debezium', 'table' = 'c', 'schema' = 'id INT, v INT, file INT') KEYS (id);
CREATE STREAMING TABLE odd AS FROM STREAM(log) WITH ('on_change' = 'skip') WHERE file % 2 = 1;
CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n, (SELECT count(*) FROM latest) AS keys FROM odd;)";

constexpr int kEventsPerFile = 3;

class PipelineSimulation {
 public:
  PipelineSimulation(uint64_t seed, std::string format, std::map<std::string, int>& counters)
      : dice_(seed),
        format_(std::move(format)),
        workspace_({.threads = 1, .store = disk_}),
        world_(dice_.Fork()),
        counters_(counters) {
    disk_->Replace("/p.sql", kSimulatedPipeline);
    Land();
    RunPipeline(Database({.threads = 1, .store = disk_}));
  }

  void Run(int jobs) {
    const auto is_busy = [](const Process& process) { return process.is_busy; };
    while ((jobs > 0 || std::ranges::any_of(processes_, is_busy)) && !testing::Test::HasFailure()) {
      const int which = dice_.Below(processes_.size());
      Process& process = processes_[which];
      world_.Tick();
      if (!process.is_busy && jobs-- > 0) Start(which);
      if (process.is_busy) TakeTurn(which);
      if (dice_.OneIn(3)) Land();
      if (dice_.OneIn(12)) MoveAFile();
    }
    if (!testing::Test::HasFailure()) CheckEnd();
    if (testing::Test::HasFailure()) std::cout << Story() << '\n';
  }

  std::string Story() const { return Join(trace_, "\n"); }

 private:
  void RunPipeline(const Database& database) const {
    for (const FlowReport& report : Pipeline(database, {"/p.sql"}, {{"format", format_}}).Run()) {
      if (report.error) throw Error(*report.error);
    }
  }

  void Land() {
    const int file = static_cast<int>(paths_.size());
    const char table = dice_.Pick(std::string_view("abcd"));
    std::string text;
    for (int i = 0; i < kEventsPerFile; ++i) {
      const int id = dice_.Below(6);
      // Positions arrive out of order.
      const int lsn = 1'000 * dice_.Below(50) + kEventsPerFile * file + i + 1;
      text += Format(
          R"({{"op": "u", "after": {{"id": {}, "v": {}, "file": {}}}, "source": {{"table": "{}", "lsn": {}}}}})"
          "\n",
          id, lsn, file, table, lsn);
      if (table == 'c') latest_[id] = std::max(latest_[id], lsn);
    }
    if (table == 'a' || (table == 'b' && file % 3 > 0)) logged_.insert(file);
    disk_->Put(paths_.emplace_back(Format("/in/{:03}.json", dice_.Below(100) * 1'000 + file)), text,
               world_.NowMillis());
    trace_.push_back(Format("file {} for {} lands", file, table));
  }

  // A process that has listed the file at its old path may fail to read it.
  void MoveAFile() {
    std::string& path = paths_[dice_.Below(paths_.size())];
    const std::string moved = Format("/in/moved/{}", path.substr(4));
    disk_->Put(moved, disk_->ReadWhole(path), disk_->Stat(path).value().modified_ms);
    disk_->Remove(std::exchange(path, moved));
    has_met_move_.fill(true);
    trace_.push_back(path + " is moved");
  }

  void Start(int which) {
    constexpr std::array kStatements = {"OPTIMIZE log", "OPTIMIZE latest", "ANALYZE log",
                                        "UPDATE log SET id = id + 1 WHERE v % 2 = 0"};
    has_met_move_[which] = false;
    if (dice_.OneIn(3)) {
      const std::string sql = dice_.Pick(kStatements);
      trace_.push_back(Format("{}: {}", which, sql));
      return processes_[which].Start(
          Mishaps::Roll(dice_), [sql](const Database&, Session& session) { session.Execute(sql); });
    }
    trace_.push_back(Format("{}: the pipeline", which));
    ++counters_["runs"];
    processes_[which].Start(Mishaps::Roll(dice_, 3),
                            [this](const Database& database, Session&) { RunPipeline(database); });
  }

  void TakeTurn(int which) {
    Process& process = processes_[which];
    process.TakeTurn();
    const Dice dice = dice_.Fork();
    const Mishaps::Fault fault = process.store->fault_met();
    if (!process.is_busy && fault == Mishaps::Fault::kPowerCut) process.store->ForgetUnsynced(dice);
    trace_.push_back(Format(
        "{} {}", which, process.is_busy ? "stalls" : "ends with " + process.error.substr(0, 8)));
    ++counters_[process.is_busy               ? "stalls"
                : process.error == "no error" ? "successes"
                                              : "failures"];
    if (process.store->TakeChanged()) {
      for (const char* table : {"log", "odd"}) trace_.back() += " " + Join(FilesIn(table), ",");
    }
    const bool lost_input = has_met_move_[which] && process.error.find("/in/") != std::string::npos;
    ASSERT_TRUE(process.is_busy || process.error == "no error" || fault != Mishaps::Fault::kNone ||
                lost_input)
        << "It had no cause to fail: " << process.error;
  }

  // Returns the files that have rows in the table, and checks that each has all its rows once.
  Lines FilesIn(const std::string& table) {
    EXPECT_EQ(
        workspace_.Rows(Format(
            "SELECT file FROM {0} GROUP BY file HAVING count(*) <> {1} OR count(DISTINCT v) <> {1}",
            table, kEventsPerFile)),
        Lines())
        << table;
    return workspace_.Rows(Format("SELECT DISTINCT file FROM {} ORDER BY file", table));
  }

  void CheckEnd() {
    // The progress of batches without rows can be lost at any time, without harm.
    if (dice_.OneIn(2)) std::filesystem::remove("warehouse/progress.db");
    ASSERT_EQ(ErrorOf([&] { RunPipeline(Database({.threads = 1, .store = disk_})); }), "no error");
    Lines logged;
    Lines odd;
    Lines latest;
    for (const int file : logged_) {
      logged.push_back(std::to_string(file));
      if (file % 2 == 1) odd.push_back(logged.back());
    }
    for (const auto& [id, lsn] : latest_) latest.push_back(Format("{} | {}", id, lsn));
    EXPECT_EQ(FilesIn("log"), logged);
    EXPECT_EQ(FilesIn("odd"), odd);
    EXPECT_EQ(workspace_.Rows("SELECT id, v FROM latest ORDER BY id"), latest);
    EXPECT_EQ(workspace_.Value("FROM total"),
              Format("{} | {}", kEventsPerFile * odd.size(), latest.size()));
  }

  Dice dice_;
  const std::string format_;
  const std::shared_ptr<MemoryStore> disk_ = std::make_shared<MemoryStore>();
  Workspace workspace_;  // reads the disk with no faults
  SeededWorld world_;    // after workspace_, whose folder needs a truly random name
  std::map<std::string, int>& counters_;
  Lines paths_;                // of the input files, by their numbers
  std::set<int> logged_;       // the files whose rows belong in `log`
  std::map<int, int> latest_;  // the highest position for each key of `latest`
  Lines trace_;
  std::array<bool, 3> has_met_move_{};
  std::array<Process, 3> processes_{Process(*disk_), Process(*disk_), Process(*disk_)};
};

constexpr int kJobs = 40;

using SimulatedPipeline = OnBothFormats;
INSTANTIATE_TEST_SUITE_P(Both, SimulatedPipeline, testing::ValuesIn(kFormats), FormatName);

TEST_P(SimulatedPipeline, ReadsEachInputOnce) {
  const int first = FromEnvironment("TARN_SEED", 1);
  std::map<std::string, int> counters;
  for (int seed = first; seed < first + FromEnvironment("TARN_SEEDS", 2); ++seed) {
    PipelineSimulation(seed, GetParam(), counters).Run(kJobs);
    ASSERT_FALSE(HasFailure()) << "TARN_SEED=" << seed << " repeats this";
  }
  for (const auto& [name, count] : counters) std::cout << name << ": " << count << '\n';
  for (const char* name : {"stalls", "successes", "failures"}) EXPECT_GT(counters[name], 0) << name;
}

TEST_P(SimulatedPipeline, ASeedSettlesAllThatHappens) {
  const auto story = [&] {
    std::map<std::string, int> counters;
    PipelineSimulation simulation(FromEnvironment("TARN_SEED", 3), GetParam(), counters);
    simulation.Run(kJobs / 2);
    return simulation.Story();
  };
  EXPECT_EQ(story(), story());
}

}  // namespace
}  // namespace tarn::test
