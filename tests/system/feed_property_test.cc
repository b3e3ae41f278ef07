// Tests change feeds over seeded random histories. A feed must account for the changes in every
// range of versions, filter like any other rows, and keep a mirror equal to its source.

#include <random>

#include "base/text.h"
#include "support/feed_check.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

std::string KindOfTable(int seed) {
  const Lines iceberg = {
      "TBLPROPERTIES ('format-version' = '3')",
      "PARTITIONED BY (bucket(2, id)) TBLPROPERTIES ('format-version' = '2')",
      "PARTITIONED BY (p) TBLPROPERTIES ('write.delete.mode' = 'copy-on-write', "
      "'write.merge.mode' = 'copy-on-write')",
      "TBLPROPERTIES ('format-version' = '2', 'write.update.mode' = 'copy-on-write')"};
  const Lines delta = {
      "PARTITIONED BY (p)", "TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')",
      "TBLPROPERTIES ('delta.enableRowTracking' = 'true', 'delta.checkpointInterval' = '3')",
      "PARTITIONED BY (p) TBLPROPERTIES ('delta.enableDeletionVectors' = 'false', "
      "'delta.enableChangeDataFeed' = 'true', 'delta.columnMapping.mode' = 'name')"};
  return seed % 8 < 4 ? "USING iceberg " + iceberg[seed % 4] : "USING delta " + delta[seed % 4];
}

class FeedProperty : public testing::TestWithParam<int> {
 protected:
  int Below(int limit) { return static_cast<int>(random_() % limit); }

  // Few values, so that many updates change nothing.
  std::string Rows() {
    return Format(
        "(SELECT range::INT AS id, nullif(hash(range, {0}) % 3, 0)::INT AS p, {{v: [(hash({0}, "
        "range) % 2)::INT]}} AS s FROM range(40) WHERE hash(range, {0}, 1) % 3 = 0)",
        Below(1000));
  }

  std::string Condition() {
    const Lines conditions = {Format("id % 5 = {}", Below(5)), "p IS NULL", "p = 1 AND id < 20",
                              Format("s.v[1] = {} AND id > 10", Below(2))};
    return conditions[Below(4)];
  }

  std::string Step(int latest, bool unique_keys) {
    const Lines steps = {
        Format("INSERT INTO t FROM {} {}", Rows(), unique_keys ? "ANTI JOIN t USING (id)" : ""),
        "DELETE FROM t WHERE " + Condition(),
        Format("UPDATE t SET p = {} WHERE {}", Below(3), Condition()),
        Format("MERGE INTO t USING {} r ON t.id = r.id WHEN MATCHED AND r.p = 2 THEN DELETE WHEN "
               "MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
               Rows()),
        Format("INSERT OVERWRITE t FROM t WHERE ({}) IS NOT TRUE", Condition()),
        Format("RESTORE TABLE t TO VERSION AS OF {}", 1 + Below(latest)),
        "OPTIMIZE t",
        // Changes the key.
        Format("UPDATE t SET id = id + {} WHERE id < 40 AND {}", 40 * latest, Condition()),
        Format("INSERT INTO t WITH ('mode' = 'merge-on-read', 'equality_columns' = 'id') FROM {}",
               Rows()),
    };
    return steps[Below(unique_keys ? 9 : 8)];
  }

  int Latest() {
    Result history = workspace_.Run("DESCRIBE HISTORY t");
    history.Next();
    return std::stoi(std::string(history.Text(0).value()));
  }

  void CheckRange(int start, int end, const std::string& options) {
    const std::string feed = Format("CHANGES(t, {}, {}) {}", start, end, options);
    SCOPED_TRACE(feed);
    EXPECT_EQ(Unexplained(workspace_, Format("t VERSION AS OF {}", start - 1), feed,
                          Format("t VERSION AS OF {}", end)),
              Lines{});
    const std::string rows = "SELECT *, _change_type, _commit_version FROM " + feed;
    workspace_.Run("CREATE OR REPLACE TABLE whole AS " + rows);
    for (const std::string& filter : {Condition(), Format("_commit_version > {}", start),
                                      std::string("lower(_change_type) = 'delete' AND p = 1")}) {
      const auto from = [&](const std::string& source) {
        return workspace_.Rows(
            Format("SELECT id, _change_type FROM {} WHERE {} ORDER BY ALL", source, filter));
      };
      EXPECT_EQ(from(feed), from("whole")) << filter;
    }
  }

  void CheckMirror(const std::string& format, int start, int end) {
    workspace_.Run(Format(
        "INSERT INTO {} WITH ('mode' = 'merge-on-read', 'change_type_column' = '_change_type') "
        "SELECT *, _change_type, _change_ordinal FROM CHANGES(t, {}, {})",
        format, start, end));
    EXPECT_EQ(workspace_.Rows(Format("FROM {} ORDER BY id", format)),
              workspace_.Rows(Format("FROM t VERSION AS OF {} ORDER BY id", end)));
  }

  std::mt19937 random_{static_cast<unsigned>(GetParam())};
  Workspace workspace_;
};

INSTANTIATE_TEST_SUITE_P(Seeds, FeedProperty, testing::Range(0, 16));

TEST_P(FeedProperty, HoldsOverARandomHistory) {
  const bool unique_keys = GetParam() % 16 < 8;
  workspace_.Run(Format("CREATE TABLE t (id INT, p INT, s STRUCT<v: ARRAY<INT>>) {}",
                        KindOfTable(GetParam())));
  workspace_.Run("INSERT INTO t FROM " + Rows());
  int latest = 1;
  for (; latest < 20; latest = Latest()) workspace_.Run(Step(latest, unique_keys));

  EXPECT_GE(CheckFeeds(workspace_, "t"), 19);
  for (const char* options :
       {"", "WITH ('identifier_columns' = 'id')", "WITH ('net_changes' = true)",
        "WITH ('net_changes' = true, 'identifier_columns' = 'id')"}) {
    const int start = 2 + Below(10);
    CheckRange(start, start + Below(latest - start + 1), options);
  }
  if (!unique_keys) return;
  for (const char* format : kFormats) {
    workspace_.Run(Format(
        "CREATE TABLE {0} (id INT PRIMARY KEY, p INT, s STRUCT<v: ARRAY<INT>>) USING {0}", format));
    const int middle = 1 + Below(latest - 1);
    CheckMirror(format, 1, middle);
    CheckMirror(format, middle + 1, latest);
  }
}

}  // namespace
}  // namespace tarn::test
