#include "pipeline/replica/cut_planner.h"

#include <gtest/gtest.h>

namespace tarn::test {
namespace {

using pipeline::CutPlanner;

constexpr int64_t kPlannerNowMs = 1'000;

// Adds the two records of a transaction that has one event in each of the topics a and b.
void AddTransaction(CutPlanner& planner, int64_t offset, const std::string& id) {
  planner.Add({.offset = offset, .sent_ms = kPlannerNowMs, .id = id});
  planner.Add({.offset = offset + 1,
               .sent_ms = kPlannerNowMs,
               .id = id,
               .is_end = true,
               .events = {{"a", 1}, {"b", 1}}});
}

void AddEvent(CutPlanner& planner, const std::string& topic, int64_t offset,
              const std::string& id) {
  planner.Add(topic, 0, {.offset = offset, .sent_ms = kPlannerNowMs, .id = id, .order = 1});
}

TEST(CutPlanner, StopsEachTopicBeforeTheFirstTransactionThatIsNotWhole) {
  CutPlanner planner({}, kPlannerNowMs);
  AddTransaction(planner, 0, "1");
  AddTransaction(planner, 2, "2");
  AddEvent(planner, "a", 0, "1");
  AddEvent(planner, "a", 1, "2");
  AddEvent(planner, "b", 0, "1");
  const CutPlanner::Cut cut = planner.Finish();
  EXPECT_EQ(cut.progress.next, 2);
  EXPECT_EQ(cut.FindStop("a", 0), 1);
  EXPECT_EQ(cut.FindStop("b", 0), std::nullopt);
}

TEST(CutPlanner, FinishesTheCutOfARoundThatDiedAfterSomeTablesHadCommitted) {
  CutPlanner planner({.planned = 2}, kPlannerNowMs);
  AddTransaction(planner, 0, "1");
  AddEvent(planner, "b", 0, "1");
  const CutPlanner::Cut cut = planner.Finish();
  EXPECT_EQ(cut.progress.next, 2);
  EXPECT_TRUE(cut.stops.empty());
}

TEST(CutPlanner, DoesNotWaitForTheEventsOfAnEndThatIsSentAgain) {
  CutPlanner planner({.next = 2, .sent_ms = 1, .planned = 2}, kPlannerNowMs);
  planner.Add(
      {.offset = 2, .sent_ms = kPlannerNowMs, .id = "1", .is_end = true, .events = {{"a", 5}}});
  AddTransaction(planner, 3, "2");
  AddEvent(planner, "a", 5, "1");
  AddEvent(planner, "a", 6, "2");
  AddEvent(planner, "b", 1, "2");
  EXPECT_EQ(planner.Finish().progress.next, 5);
}

}  // namespace
}  // namespace tarn::test
