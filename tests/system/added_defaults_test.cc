// Tests events on a table that has gained a column with a default. Only Iceberg gives the
// existing rows such a value.

#include <algorithm>

#include "base/text.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

class AddedDefault : public testing::TestWithParam<const char*> {
 protected:
  // Applies (id, v, c, seq) events to the table of a type. A null v is a delete.
  Result Apply(int type, const std::string& events, const char* stored = "id, v, c") {
    return workspace_.Run(Format(R"(
        AUTO CDC INTO type{0}
        FROM (SELECT *, if(c IS NULL, ['v'], ['v', 'c']) AS sent FROM ({1}) e(id, v, c, seq))
        KEYS (id) SEQUENCE BY seq APPLY AS DELETE WHEN v IS NULL {2} COLUMNS {3}
        STORED AS SCD TYPE {0})",
                                 type, events, GetParam(), stored));
  }

  void Create(int type, const std::string& events) {
    workspace_.Run(Format("DROP TABLE IF EXISTS type{}", type));
    Apply(type, events, "id, v");
    workspace_.Run(Format("ALTER TABLE type{} ADD COLUMN c INT DEFAULT 5", type));
  }

  Lines Current(int type) {
    return workspace_.Rows(Format("SELECT id, c FROM type{} {} ORDER BY id", type,
                                  type == 2 ? "WHERE __END_AT IS NULL" : ""));
  }

  Workspace workspace_{{.memory_limit_bytes = 48 << 20, .threads = 2}};
};

INSTANTIATE_TEST_SUITE_P(Partial, AddedDefault,
                         testing::Values("COLUMNS TO UPDATE sent", "IGNORE NULL UPDATES"),
                         [](const auto& info) { return info.index == 0 ? "lists" : "nulls"; });

TEST_P(AddedDefault, StaysInTheHistoryUntilAnEventSendsTheColumn) {
  Create(2, "VALUES (1, 10, NULL, 10), (2, 10, NULL, 10)");
  // The second round repeats the events, which rebuilds the histories.
  for (int round = 0; round < 2; ++round) {
    Apply(2, "VALUES (1, 20, NULL, 20), (2, 1, 7, 1), (3, 20, NULL, 20)");
    EXPECT_EQ(workspace_.Rows("SELECT id, v, c FROM type2 ORDER BY ALL"),
              (Lines{"1 | 10 | 5", "1 | 20 | 5", "2 | 1 | 7", "2 | 10 | 7", "3 | 20 | NULL"}));
  }
}

// Each key has the default at sequence 10. Key 1 is deleted before that, and key 2 after it. Key 3
// gets a value that a delete then clears, and key 4 gets a value that stays.
TEST_P(AddedDefault, GivesTheSameRowsInAnyOrderAndInBothTypes) {
  std::array<std::string, 3> batches = {
      "VALUES (1, NULL, NULL, 5), (2, NULL, NULL, 15), (3, NULL, NULL, 5), (4, NULL, NULL, 5)",
      "VALUES (3, 1, 7, 1), (4, 7, 7, 7)", "SELECT range, 20, NULL, 20 FROM range(1, 5)"};
  std::ranges::sort(batches);
  do {
    for (const int type : {1, 2}) {
      Create(type, "SELECT range, 10, NULL, 10 FROM range(1, 5)");
      for (const std::string& batch : batches) Apply(type, batch);
      EXPECT_EQ(Current(type), (Lines{"1 | 5", "2 | NULL", "3 | 5", "4 | 7"})) << type;
    }
  } while (std::ranges::next_permutation(batches).found);
}

TEST_P(AddedDefault, DoesNotMakeARepeatADifferentEvent) {
  for (const int type : {1, 2}) {
    Create(type, "VALUES (1, 10, NULL, 10)");
    EXPECT_FALSE(Apply(type, "VALUES (1, 10, NULL, 10)").counts().contains("version")) << type;
  }
}

TEST_P(AddedDefault, ReachesTheEndOfAHistoryThatIsReplayedInWindows) {
  Create(2, "VALUES (1, -1, NULL, 1000000::BIGINT)");
  Apply(2, "SELECT 1, 0, NULL, range FROM range(80000)");
  EXPECT_EQ(Current(2), Lines{"1 | 5"});
}

TEST(AddedDefaultOfWholeEvents, SurvivesARepeatButNotAnEventThatDiffers) {
  for (const int type : {1, 2}) {
    Workspace workspace;
    const auto apply = [&](const char* columns) {
      return workspace.Run(
          Format("AUTO CDC INTO t FROM (SELECT 1 AS id, {}) KEYS (id) SEQUENCE BY 10 STORED AS SCD "
                 "TYPE {}",
                 columns, type));
    };
    apply("'a' AS v");
    workspace.Run("ALTER TABLE t ADD COLUMN c INT DEFAULT 5");
    EXPECT_FALSE(apply("'a' AS v").counts().contains("version")) << type;
    EXPECT_EQ(workspace.Value("SELECT v, c FROM t"), "a | 5") << type;
    apply("'a' AS v, 6 AS c");
    EXPECT_EQ(workspace.Value("SELECT v, c FROM t"), "a | 6") << type;
    apply("'a' AS v");
    EXPECT_EQ(workspace.Value("SELECT v, c FROM t"), "a | NULL") << type;
  }
}

}  // namespace
}  // namespace tarn::test
