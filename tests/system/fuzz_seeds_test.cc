// Runs each fuzz target on its seeds, to keep the targets working. `make fuzz` does the fuzzing.

#include <gtest/gtest.h>

#include "fuzz/targets.h"

namespace tarn::test {
namespace {

TEST(FuzzTargets, TakeTheirSeedsWholeAndCutShort) {
  size_t count = 0;
  for (const auto& [name, target] : fuzz::Targets()) {
    for (const std::string& seed : target.seeds()) {
      EXPECT_NO_THROW(target.run(seed)) << name;
      EXPECT_NO_THROW(target.run(seed.substr(0, seed.size() * 2 / 3))) << name;
      ++count;
    }
  }
  EXPECT_GT(count, 50);
}

}  // namespace
}  // namespace tarn::test
