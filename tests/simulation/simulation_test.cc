// A deterministic simulation of several processes that work on one table, over a store that stalls
// and fails. Only one process runs at a time, so the seed decides everything. After each turn the
// table must be unchanged, or equal the model after that process's statement, which shows that
// commits are atomic and serializable. Occasionally the table is purged and recreated while
// statements are stalled.

#include <iostream>

#include "base/text.h"
#include "simulation/process.h"
#include "simulation/seeded_world.h"
#include "simulation/statements.h"
#include "support/cache_damage.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using Counters = std::map<std::string, int>;
using enum Mishaps::Fault;

Lines Show(Result& result) {
  Lines names;
  for (const Column& column : result.columns()) names.push_back(column.name);
  Lines lines = RowsOf(result);
  lines.insert(lines.begin(), Join(names, " | "));
  return lines;
}

class Simulation {
 public:
  Simulation(uint64_t seed, const std::string& format, Counters& counters)
      : dice_(seed),
        cache_dice_(~seed),
        author_(dice_.Fork(), format == "delta", static_cast<Keeper>(seed % 3)),
        has_branch_(format == "iceberg"),
        workspace_({.threads = 1, .store = disk_}),
        world_(dice_.Fork()),
        counters_(counters) {
    MakeTable();
  }

  ~Simulation() {
    for (Job& job : jobs_) job.process.Finish();
  }

  void Run(int statements) {
    const auto is_busy = [](const Job& job) { return job.process.is_busy; };
    while ((statements > 0 || std::ranges::any_of(jobs_, is_busy)) &&
           !testing::Test::HasFailure()) {
      Job& job = jobs_[dice_.Below(jobs_.size())];
      if (!is_busy(job) && statements-- > 0) Start(job);
      if (is_busy(job)) TakeTurn(job);
      if (dice_.OneIn(100)) MakeTableAgain();
      DisturbCache();
    }
    if (testing::Test::HasFailure()) std::cout << Join(trace_, "\n") << '\n';
  }

  // The trace of the run, and the files that the run left.
  std::string Story() {
    const std::string folder = std::filesystem::current_path();
    std::string story = Join(trace_, "\n");
    for (const storage::FileStatus& file : disk_->ListFiles(folder)) story += "\n" + file.path;
    for (size_t at = 0; (at = story.find(folder, at)) != std::string::npos;)
      story.erase(at, folder.size());
    return story;
  }

 private:
  struct Job {
    char name;
    Process process;
    Statement statement;
    Lines rows;
    size_t first_state = 0;
    size_t oldest_version = 0;
    bool has_committed = false;
    bool met_vacuum = false;
    bool met_drop = false;
  };

  std::string Head() {
    return Join(workspace_.Rows("SELECT snapshot_id FROM t.refs WHERE name = 'main'"), "");
  }

  void MakeTable() {
    workspace_.RunScript(trace_.emplace_back(author_.CreateTable()));
    states_.emplace_back();
    first_kept_ = versions_.size();
    first_of_table_ = versions_.size();
    versions_.push_back({Head(), states_.back()});
  }

  // Skipped while a statement names a version, whose number would mean another version in the new
  // table.
  void MakeTableAgain() {
    const auto names_version = [](const Job& job) {
      return job.process.is_busy && job.statement.oldest_version;
    };
    if (std::ranges::any_of(jobs_, names_version) || testing::Test::HasFailure()) return;
    workspace_.Run(trace_.emplace_back("DROP TABLE t PURGE"));
    MakeTable();
    for (Job& job : jobs_) {
      job.met_drop = true;
      counters_["statements that a drop overtook"] += job.process.is_busy ? 1 : 0;
    }
  }

  // The processes share a local cache, which may be removed or broken even while they are stalled.
  void DisturbCache() {
    if (!cache_dice_.OneIn(20)) return;
    const auto damage = static_cast<CacheDamage>(cache_dice_.Below(kCacheDamages));
    counters_["damaged cache files"] +=
        static_cast<int>(DamageCache(damage, cache_dice_.Below(100)));
  }

  void Start(Job& job) {
    job.statement =
        author_.Next(states_.back(), {versions_.begin() + first_of_table_, versions_.end()},
                     first_kept_ - first_of_table_);
    job.first_state = states_.size() - 1;
    job.oldest_version = job.statement.oldest_version
                             ? first_of_table_ + *job.statement.oldest_version
                             : versions_.size() - 1;
    job.has_committed = job.met_vacuum = job.met_drop = false;
    job.process.Start(Mishaps::Roll(dice_), [&job](const Database&, Session& session) {
      session.ExecuteScript(job.statement.sql, [&](Result& result) { job.rows = Show(result); });
    });
    trace_.push_back(Format("{}: {}", job.name, job.statement.sql));
    ++counters_["statements"];
  }

  void TakeTurn(Job& job) {
    world_.Tick();
    job.process.TakeTurn();
    const Dice dice = dice_.Fork();
    if (!job.process.is_busy && job.process.store->fault_met() == kPowerCut)
      job.process.store->ForgetUnsynced(dice);
    if (job.statement.kind == "VACUUM") NoteVacuum(job);
    trace_.push_back(Format("{} {}", job.name, job.process.is_busy ? "stalls" : "ends"));
    counters_["stalls"] += job.process.is_busy ? 1 : 0;
    if (job.process.store->TakeChanged()) ASSERT_EQ(ErrorOf([&] { Observe(job); }), "no error");
    if (!job.process.is_busy && !testing::Test::HasFailure()) Judge(job);
  }

  // A VACUUM reads every version, so a concurrent VACUUM may make it fail. The branch's versions
  // expire too.
  void NoteVacuum(const Job& job) {
    first_kept_ = versions_.size() - 1;
    for (Job& other : jobs_) {
      const std::string& kind = other.statement.kind;
      other.met_vacuum |= &other != &job && (kind == "VACUUM" || kind == "BRANCH");
    }
  }

  void Observe(Job& job) {
    Result result = workspace_.Run("FROM t " + author_.Order());
    const Lines seen = Show(result);
    const std::string head = Head();
    const Lines branch =
        has_branch_ ? workspace_.Rows("SELECT id, v FROM t.branch_b ORDER BY id") : Lines();
    const bool is_new = head != versions_.back().id;
    if (!is_new && seen == states_.back().Show() && branch == states_.back().ShowBranch()) return;
    trace_.push_back(Format("{} has committed {}", job.name, head));
    ASSERT_FALSE(std::exchange(job.has_committed, true)) << "It committed twice";
    Model next = states_.back();
    ASSERT_TRUE(job.statement.effect(next)) << "It should have been refused";
    ASSERT_EQ(seen, next.Show());
    ASSERT_EQ(branch, next.ShowBranch());
    ++counters_["commits"];
    counters_["commits that another overtook"] += job.first_state + 1 < states_.size() ? 1 : 0;
    if (is_new) versions_.push_back({head, next});
    states_.push_back(std::move(next));
  }

  // Whether any state that the table had while the job ran satisfies `test`.
  bool Met(const Job& job, const std::function<bool(Model)>& test) const {
    return std::any_of(states_.begin() + job.first_state, states_.end(), test);
  }

  void Judge(const Job& job) {
    const Statement& statement = job.statement;
    const Process& process = job.process;
    const Mishaps::Fault fault = process.store->fault_met();
    const Lines faults = {"no fault", "refusals", "lost replies", "power cuts"};
    ++counters_[faults[static_cast<int>(fault)]];
    trace_.back() += Format(" after {}: {}", faults[static_cast<int>(fault)], process.error);
    if (process.error != "no error") return JudgeFailure(job);
    ++counters_[statement.kind];
    if (statement.answer) {
      ASSERT_TRUE(Met(job, [&](const Model& model) { return statement.answer(model) == job.rows; }))
          << Join(job.rows, "\n") << "\nis not\n"
          << Join(statement.answer(states_.back()), "\n");
    }
    const auto changes_nothing = [&](const Model& before) {
      Model after = before;
      return statement.effect(after) && after == before;
    };
    // A VACUUM or a commit to a table that is being dropped leaves no trace.
    ASSERT_TRUE(job.has_committed || job.met_drop || Met(job, changes_nothing))
        << "Its change was lost";
  }

  void JudgeFailure(const Job& job) {
    const std::string& error = job.process.error;
    const std::string state = error.substr(1, 5);
    ++counters_["failures with " + state];
    const bool met_fault = job.process.store->fault_met() != kNone;
    // Dropping the table also removes the files of every version.
    const bool met_vacuum = job.met_vacuum || job.oldest_version < first_kept_;
    if (state == sqlstate::kCommitUnknown && (met_fault || met_vacuum)) return;
    ASSERT_FALSE(job.has_committed) << "It failed, and yet committed";
    const bool was_overtaken = job.first_state + 1 < states_.size();
    const bool names_fault = error.find(kMishap) != std::string::npos ||
                             (job.process.store->fault_met() != kRefusal &&
                              error.find("Cannot tell whether") != std::string::npos);
    const bool names_lost_file = error.find("' is gone") != std::string::npos ||
                                 error.find("': no such file") != std::string::npos;
    ASSERT_TRUE((met_fault && state == sqlstate::kIo && names_fault) ||
                (met_vacuum && (state == sqlstate::kNoFile || state == sqlstate::kBadParameter)) ||
                (job.met_drop && state == sqlstate::kBadState && names_lost_file) ||
                (job.statement.kind == "COMMIT" && state == sqlstate::kCommitConflict &&
                 (was_overtaken || met_vacuum)) ||
                (state == sqlstate::kNoColumn &&
                 Met(job, std::not_fn([&](Model model) { return job.statement.effect(model); }))))
        << "It had no cause to fail: " << error;
  }

  Dice dice_;
  Dice cache_dice_;
  Author author_;
  const bool has_branch_;
  const std::shared_ptr<MemoryStore> disk_ = std::make_shared<MemoryStore>();
  Workspace workspace_;  // reads the disk with no faults
  SeededWorld world_;    // after workspace_, whose folder needs a truly random name
  Counters& counters_;
  std::array<Job, 3> jobs_{
      {{'A', Process(*disk_)}, {'B', Process(*disk_)}, {'C', Process(*disk_)}}};
  std::vector<Model> states_;
  std::vector<Version> versions_;
  size_t first_of_table_ = 0;  // earlier versions belong to dropped tables
  size_t first_kept_ = 0;
  Lines trace_;
};

constexpr int kStatements = 125;

using Simulated = OnBothFormats;
INSTANTIATE_TEST_SUITE_P(Both, Simulated, testing::ValuesIn(kFormats), FormatName);

TEST_P(Simulated, EveryStateThatIsSeenIsTheModels) {
  const int first = FromEnvironment("TARN_SEED", 1);
  Counters counters;
  for (int seed = first; seed < first + FromEnvironment("TARN_SEEDS", 3); ++seed) {
    Simulation(seed, GetParam(), counters).Run(kStatements);
    ASSERT_FALSE(HasFailure()) << "TARN_SEED=" << seed << " repeats this";
  }
  for (const auto& [name, count] : counters) std::cout << name << ": " << count << '\n';
  for (const char* name :
       {"commits that another overtook", "statements that a drop overtook", "lost replies",
        "damaged cache files", "AUTO CDC", "MIRROR", "TYPE 2", "CHANGES"})
    EXPECT_GT(counters[name], 0) << name;
}

TEST_P(Simulated, ASeedSettlesAllThatHappens) {
  const auto story = [&] {
    Counters counters;
    Simulation simulation(FromEnvironment("TARN_SEED", 3), GetParam(), counters);
    simulation.Run(kStatements);
    return simulation.Story();
  };
  const std::string first = story();
  EXPECT_THAT(first, testing::HasSubstr("/_tarn/state-"));
  EXPECT_EQ(story(), first);
}

}  // namespace
}  // namespace tarn::test
