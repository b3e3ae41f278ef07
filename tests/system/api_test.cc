// Tests the promises that the C++ API in include/tarn makes to its callers.

#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::StartsWith;

class Api : public testing::Test {
 protected:
  void SetUp() override { workspace_.Run("CREATE TABLE t AS SELECT 'Ada' AS name"); }

  Workspace workspace_;
};

TEST_F(Api, ASessionKeepsItsDatabaseAlive) {
  Session session = Database({.warehouse = "warehouse"}).Connect();
  Result result = session.Execute("SELECT name, NULL FROM t");
  ASSERT_TRUE(result.Next());
  EXPECT_EQ(result.Text(0), "Ada");
  EXPECT_EQ(result.Text(1), std::nullopt);
  EXPECT_FALSE(result.Next());
}

TEST_F(Api, AResultEndsWithItsSessionsNextStatement) {
  Result first = workspace_.Run("FROM range(10000000)");
  EXPECT_TRUE(first.Next());
  EXPECT_EQ(workspace_.Value("SELECT 2"), "2");
  EXPECT_THAT(ErrorOf([&] { RowsOf(first); }), StartsWith("[55000]"));
}

TEST_F(Api, ExecuteRunsNeitherOfTwoStatements) {
  EXPECT_THAT(ErrorOf([&] { workspace_.Run("DROP TABLE t; SELECT 1"); }), StartsWith("[42601]"));
  EXPECT_EQ(workspace_.Value("FROM t"), "Ada");
}

}  // namespace
}  // namespace tarn::test
