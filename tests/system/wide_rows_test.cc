// Tests rows so wide that a vector of them exceeds the memory limit.

#include "base/text.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using WideRows = OnBothFormats;
INSTANTIATE_TEST_SUITE_P(Both, WideRows, testing::ValuesIn(kFormats), FormatName);

TEST_P(WideRows, AreCompactedThoughTheyCannotBeSorted) {
  Workspace workspace({.memory_limit_bytes = 96 << 20, .threads = 2}, GetParam());
  workspace.Run("CREATE TABLE t (id BIGINT PRIMARY KEY, body STRING)");
  for (int first = 0; first < 1'500; first += 100) {
    workspace.Run(
        Format("INSERT INTO t SELECT n, repeat(md5(n::TEXT), 3125) FROM range({0}, {0} + 100) r(n)",
               first));
  }
  const Result result = workspace.Run("OPTIMIZE t");
  EXPECT_THAT(result.summary(), testing::HasSubstr("Rewrote 15 files"));
  EXPECT_THAT(result.warnings(), testing::ElementsAre(testing::HasSubstr("were not sorted")));
  EXPECT_EQ(workspace.Value(R"(SELECT count(DISTINCT id), count_if(left(body, 32) = md5(id::TEXT)),
                                      sum(length(body)) FROM t)"),
            "1500 | 1500 | 150000000");
}

}  // namespace
}  // namespace tarn::test
