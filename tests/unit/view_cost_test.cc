#include "pipeline/views/cost.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tarn::pipeline {
namespace {

constexpr Workload kWork{.input_rows = 1'000'000, .changed_rows = 10'000, .changed_share = 0.01};
const ViewState kSlowIncremental{.full = {{.elapsed_ms = 100, .rows = 1'000'000}},
                                 .incremental = {{.elapsed_ms = 150, .rows = 10'000}}};

TEST(ViewCost, FullWinsOnceIncrementalHasBeenSlower) {
  EXPECT_FALSE(WhyFullIsCheaper(kWork, {.full = kSlowIncremental.full}));
  EXPECT_EQ(WhyFullIsCheaper(kWork, kSlowIncremental),
            "The last incremental refresh took 150 ms, and a full one takes about 100 ms.");
}

TEST(ViewCost, IncrementalIsTriedAgainIfTheInputGrowsOrTheChangeShrinksOrAfterAWhile) {
  Workload grown = kWork;
  grown.input_rows *= 2;
  EXPECT_FALSE(WhyFullIsCheaper(grown, kSlowIncremental));
  Workload smaller = kWork;
  smaller.changed_rows /= 4;
  EXPECT_FALSE(WhyFullIsCheaper(smaller, kSlowIncremental));
  ViewState later = kSlowIncremental;
  later.full_by_choice = 20;
  EXPECT_FALSE(WhyFullIsCheaper(kWork, later));
}

}  // namespace
}  // namespace tarn::pipeline
