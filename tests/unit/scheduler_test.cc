// Tests which task of a pipeline runs next, how tasks share memory, and when a source is
// acknowledged.

#include "pipeline/run/scheduler.h"

#include <thread>

#include "base/text.h"
#include "pipeline/run/memory_budget.h"
#include "pipeline/sources/subscriptions.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using pipeline::DatasetTask;
using pipeline::Scheduler;
using pipeline::TaskEnd;

// A scheduler whose tasks are named by their flows, as in "a" and "compact a".
class Schedule {
 public:
  // Each flow is given as its table, its name and the tables that it reads.
  Schedule(const std::vector<Lines>& flows, bool is_continuous, std::set<size_t> refreshed = {}) {
    std::vector<pipeline::Dataset> datasets;
    for (const Lines& words : flows) {
      if (datasets.empty() || datasets.back().full_name != words[0])
        datasets.push_back({.full_name = words[0]});
      pipeline::Flow& flow = datasets.back().flows.emplace_back(words[1]);
      for (const std::string& key : std::span(words).subspan(2)) flow.reads.push_back({.key = key});
    }
    graph_ = pipeline::Order(std::move(datasets));
    slots_ = pipeline::ListFlows(graph_);
    Scheduler::Options options{
        .is_continuous = is_continuous, .first_wait_ms = 100, .refreshed = std::move(refreshed)};
    for (size_t i = 0; i < graph_.size(); ++i) options.chosen.insert(i);
    scheduler_.emplace(slots_, options);
  }

  // Starts up to `workers` tasks, and returns their names.
  std::string Start(size_t workers = 100) {
    constexpr std::array kPrefixes = {"", "refresh ", "compact ", "expire "};
    Lines names;
    while (names.size() < workers) {
      const std::optional<DatasetTask> task = scheduler_->Next(now_ms);
      if (!task) break;
      running_.emplace(names.emplace_back(kPrefixes[task->kind] + slots_[task->flow].name()),
                       *task);
    }
    return Join(names, ", ");
  }
  void Finish(const std::string& name, const TaskEnd& end = {}) {
    scheduler_->Finish(running_.at(name), end, now_ms);
    running_.erase(name);
  }
  void Settle() {
    while (!Start().empty() || !running_.empty()) Finish(running_.begin()->first);
  }
  void Wake(const std::string& name) { scheduler_->Wake(IdOf(name)); }
  Scheduler::Phase StateOf(const std::string& name) const {
    return scheduler_->States()[IdOf(name)];
  }

  int64_t now_ms = 0;

 private:
  size_t IdOf(const std::string& name) const {
    return std::ranges::find(slots_, name, &pipeline::FlowSlot::name) - slots_.begin();
  }

  pipeline::Graph graph_;
  std::vector<pipeline::FlowSlot> slots_;
  std::optional<Scheduler> scheduler_;
  std::map<std::string, DatasetTask> running_;
};

TEST(Scheduler, IndependentTablesRunAtOnceAndATableHasOneWriter) {
  Schedule schedule({{"t", "a"}, {"t", "b"}, {"u", "c"}, {"v", "d", "u"}}, true);
  EXPECT_EQ(schedule.Start(), "a, c");
  schedule.Finish("a");
  EXPECT_EQ(schedule.Start(), "b");
  schedule.Finish("c");
  EXPECT_EQ(schedule.Start(), "d");
}

TEST(Scheduler, ASingleRunFinishesATableBeforeItsReadersStart) {
  Schedule schedule({{"t", "a"}, {"t", "b"}, {"u", "c", "t"}}, false);
  for (const bool has_more : {true, false}) {
    EXPECT_EQ(schedule.Start(), "a");
    schedule.Finish("a", {.has_committed = true, .has_more = has_more});
  }
  for (const char* task : {"compact a", "expire a", "b", "c"}) {
    EXPECT_EQ(schedule.Start(), task);
    schedule.Finish(task);
  }
  EXPECT_EQ(schedule.Start(), "");
}

TEST(Scheduler, AFlowWithABacklogStarvesNeitherItsReadersNorOtherTables) {
  Schedule schedule({{"t", "a"}, {"u", "b", "t"}, {"v", "c"}}, true);
  Lines order;
  for (int i = 0; i < 7; ++i) {
    const std::string name = order.emplace_back(schedule.Start(1));
    schedule.Finish(name, {.has_committed = name == "a", .has_more = name != "b"});
  }
  EXPECT_EQ(order, (Lines{"a", "b", "c", "a", "c", "b", "a"}));
}

TEST(Scheduler, AViewOfTwoTablesIsRefreshedOnceForOneRoundOfChanges) {
  Schedule schedule({{"t", "a"}, {"u", "b"}, {"v", "view", "t", "u"}}, true);
  schedule.Settle();
  schedule.Wake("a");
  schedule.Wake("b");
  EXPECT_EQ(schedule.Start(), "a, b");
  schedule.Finish("a", {.has_committed = true});
  EXPECT_EQ(schedule.Start(), "compact a");
  schedule.Finish("b", {.has_committed = true});
  EXPECT_EQ(schedule.Start(), "view, compact b");
  schedule.Finish("view");
  EXPECT_EQ(schedule.Start(), "");
}

TEST(Scheduler, ABatchWithoutACommitWakesNothing) {
  Schedule schedule({{"t", "a"}, {"u", "b", "t"}}, true);
  schedule.Settle();
  schedule.Wake("a");
  EXPECT_EQ(schedule.Start(), "a");
  schedule.Finish("a");
  EXPECT_EQ(schedule.Start(), "");
}

TEST(Scheduler, AFailedFlowIsParkedWithItsReadersForLongerEachTime) {
  Schedule schedule({{"t", "a"}, {"u", "b", "t"}, {"v", "c", "u"}, {"w", "d"}}, true);
  EXPECT_EQ(schedule.Start(), "a, d");
  for (const int64_t wait_ms : {100, 200, 400}) {
    schedule.Finish("a", {.has_failed = true});
    EXPECT_EQ(schedule.StateOf("a"), Scheduler::kParked);
    EXPECT_EQ(schedule.StateOf("c"), Scheduler::kBlocked);
    schedule.now_ms += wait_ms - 1;
    EXPECT_EQ(schedule.Start(), "");
    ++schedule.now_ms;
    EXPECT_EQ(schedule.Start(), "a");
  }
  schedule.Finish("a", {.has_failed = true});
  schedule.Wake("a");
  EXPECT_EQ(schedule.Start(), "a");
  schedule.Finish("a");
  EXPECT_EQ(schedule.Start(), "b");
}

TEST(Scheduler, ASingleRunDoesNotTryAFailedFlowAgain) {
  Schedule schedule({{"t", "a"}, {"t", "b"}, {"u", "c", "t"}}, false);
  EXPECT_EQ(schedule.Start(), "a");
  schedule.Finish("a", {.has_failed = true});
  schedule.now_ms = INT32_MAX;
  EXPECT_EQ(schedule.Start(), "b");
  schedule.Finish("b");
  EXPECT_EQ(schedule.Start(), "");
}

TEST(Scheduler, BatchesGoOnBesideACompactionButNotBesideAnExpiry) {
  Schedule schedule({{"t", "a"}}, true);
  EXPECT_EQ(schedule.Start(), "a");
  schedule.Finish("a", {.has_committed = true});
  schedule.Wake("a");
  EXPECT_EQ(schedule.Start(), "compact a, a");
  schedule.Finish("compact a");
  EXPECT_EQ(schedule.Start(), "");
  schedule.Finish("a", {.has_more = true});
  EXPECT_EQ(schedule.Start(), "expire a");
}

TEST(Scheduler, AFullRefreshWaitsForTheInputsOfAllTheTablesFlows) {
  Schedule schedule({{"s", "a"}, {"t", "b"}, {"t", "c", "s"}}, true, {1});
  EXPECT_EQ(schedule.Start(), "a");
  schedule.Finish("a");
  EXPECT_EQ(schedule.Start(), "refresh b");
  schedule.Finish("refresh b", {.has_committed = true});
  EXPECT_EQ(schedule.Start(), "b, compact b");
}

TEST(MemoryBudget, NeverGrantsMoreThanItsLimitAndGrantsEveryRequest) {
  pipeline::MemoryBudget budget(100);
  std::atomic<uint64_t> held = 0;
  std::atomic<int> excesses = 0;
  std::atomic<int> granted = 0;
  {
    std::vector<std::jthread> threads;
    for (const uint64_t bytes : {30, 40, 50, 60, 1'000}) {
      threads.emplace_back([&, bytes] {
        for (int i = 0; i < 200; ++i, ++granted) {
          const pipeline::MemoryBudget::Reservation reservation(budget, bytes);
          excesses += (held += std::min<uint64_t>(bytes, 100)) > 100 ? 1 : 0;
          std::this_thread::yield();
          held -= std::min<uint64_t>(bytes, 100);
        }
      });
    }
  }
  EXPECT_EQ(excesses, 0);
  EXPECT_EQ(granted, 1'000);
}

// Stands for a database's log, which is told about its changes and must be acknowledged.
class PushedLog final : public pipeline::Source {
 public:
  void Poll(ClientContext&) override {}
  void Acknowledge(Position position) override { acknowledged.push_back(position); }
  void Receive(Position position) { Advance(position); }

  std::vector<Position> acknowledged;
};

TEST(Subscriptions, ALogWakesItsReadersAndIsAcknowledgedUpToTheSlowestStream) {
  using pipeline::Subscriptions;
  std::vector<size_t> woken;
  Subscriptions subscriptions([&](size_t flow) { woken.push_back(flow); });
  auto& log = subscriptions.Subscribe<PushedLog>(0, Subscriptions::kStream, "shop");
  EXPECT_EQ(&subscriptions.Subscribe<PushedLog>(1, Subscriptions::kStream, "shop"), &log);
  subscriptions.Subscribe<PushedLog>(2, Subscriptions::kWatch, "shop");
  subscriptions.Subscribe<PushedLog>(3, Subscriptions::kStream, "another");
  log.Receive(90);
  EXPECT_THAT(woken, testing::ElementsAre(0, 1, 2));
  for (const auto& [flow, position] : {std::pair(0, 90), {1, 40}, {1, 40}, {1, 90}}) {
    subscriptions.Consume(flow, log, position);
    subscriptions.Acknowledge();
  }
  EXPECT_THAT(log.acknowledged, testing::ElementsAre(40, 90));
}

}  // namespace
}  // namespace tarn::test
