// Tests batches that find their rows through the key index. A table's first batch scans instead.

#include "base/text.h"
#include "support/watched_store.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class IndexedKeys : public testing::TestWithParam<const char*> {
 protected:
  void Create(const char* table, const char* key_type) {
    const bool is_delta = GetParam() == std::string("delta");
    workspace_.Run(Format("CREATE TABLE {} (id {}, v BIGINT) {}", table, key_type,
                          is_delta ? "TBLPROPERTIES ('delta.enableRowTracking' = 'true')" : ""));
  }

  // Applies the query `keys`, whose columns are `id` and `gone`. Returns the files that it opened.
  std::set<std::string> Apply(const char* table, const std::string& keys) {
    std::set<std::string> opened;
    std::mutex mutex;
    store_->on_open = [&](const std::string& path) {
      const std::scoped_lock lock(mutex);
      opened.insert(path);
    };
    workspace_.Run(Statement(table, keys));
    store_->on_open = nullptr;
    return opened;
  }

  std::string Statement(const char* table, const std::string& keys) {
    return Format(
        "AUTO CDC INTO {0} FROM (SELECT id, gone, id % 7 + {1} AS v, {1} AS seq FROM ({2})) KEYS "
        "(id) "
        "APPLY AS DELETE WHEN gone SEQUENCE BY seq COLUMNS * EXCEPT (gone, seq)",
        table, ++sequence_, keys);
  }

  std::shared_ptr<WatchedStore> store_ = std::make_shared<WatchedStore>();
  Workspace workspace_{{.store = store_}, GetParam()};
  int sequence_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Both, IndexedKeys, testing::ValuesIn(kFormats), FormatName);

TEST_P(IndexedKeys, GiveTheTableThatScanningGives) {
  Create("t", "BIGINT");
  Create("twin", "DECIMAL(19, 0)");  // a key of this type is never indexed
  // Keys that are consecutive, evenly spaced, random, and at both ends of BIGINT's range.
  workspace_.Run(R"(CREATE TABLE keys AS SELECT DISTINCT id::BIGINT AS id FROM (
      FROM range(-3000, 3000) r(id) UNION ALL SELECT 5000 + range * 37 FROM range(3000)
      UNION ALL SELECT hash(range)::HUGEINT - 9223372036854775808 FROM range(3000)
      UNION ALL SELECT 9223372036854775807 - range FROM range(20)
      UNION ALL SELECT range - 9223372036854775808 FROM range(20)))");
  const Lines between = {
      "INSERT INTO {} SELECT id, -1 FROM keys WHERE hash(id) % 5 > 0 ORDER BY hash(id, 1)",
      "INSERT INTO {} VALUES (NULL, 1), (NULL, 2)",
      "DELETE FROM {} WHERE id % 11 = 0",
      "UPDATE {} SET v = -2 WHERE id % 13 = 0",
      "OPTIMIZE {}",
      "ALTER TABLE {} ADD COLUMN more INT",
      "RESTORE TABLE {} TO VERSION AS OF 5",
      "DELETE FROM {} WHERE id BETWEEN 0 AND 2500"};
  for (size_t step = 0; step < between.size(); ++step) {
    for (const char* table : {"t", "twin"})
      workspace_.Run(Format(fmt::runtime(between[step]), table));
    workspace_.Run("CREATE OR REPLACE TABLE before AS SELECT id, _row_id AS was FROM t");
    const std::string keys = Format(
        "SELECT id, hash(id, {0}, 0) % 4 = 0 AS gone FROM keys WHERE hash(id, {0}) % 3 = 0", step);
    // Every other batch is older than the one before it.
    for (const char* table : {"t", "twin"}) {
      sequence_ = static_cast<int>(step ^ 1);
      Apply(table, keys);
    }
    ASSERT_EQ(workspace_.Rows("SELECT id, v FROM t ORDER BY ALL"),
              workspace_.Rows("SELECT id, v FROM twin ORDER BY ALL"))
        << between[step];
    ASSERT_EQ(workspace_.Value("SELECT count(*) FROM t JOIN before USING (id) "
                               "WHERE t._row_id IS DISTINCT FROM was"),
              "0");
  }
}

TEST_P(IndexedKeys, SpareAFileFromBeingReadAgain) {
  Create("t", "INT");
  Apply("t", "SELECT range::INT AS id, false AS gone FROM range(5000)");
  const std::string file = workspace_.Value("SELECT _file FROM t");
  EXPECT_THAT(Apply("t", "SELECT 1 AS id, true AS gone"), Contains(file));
  EXPECT_THAT(Apply("t", "SELECT 2 AS id, true AS gone"), Not(Contains(file)));
  EXPECT_EQ(workspace_.Rows("SELECT id FROM t WHERE id < 4 ORDER BY id"), (Lines{"0", "3"}));
}

TEST_P(IndexedKeys, StillShowThatAKeyHasSeveralRows) {
  Create("t", "INT");
  workspace_.Run("INSERT INTO t SELECT range // 3, -1 FROM range(5000)");
  Apply("t", "SELECT -1 AS id, false AS gone");
  // The rows of key 682 straddle the end of a block.
  workspace_.Run("DELETE FROM t WHERE _pos = 2046");
  EXPECT_THAT(ErrorOf([&] { workspace_.Run(Statement("t", "SELECT 682 AS id, false AS gone")); }),
              HasSubstr("several rows with the key id = 682"));
}

TEST_P(IndexedKeys, AreLeftToTheScanIfTheyTakeTooMuchMemory) {
  Create("t", "BIGINT");
  Apply("t", "SELECT hash(range) >> 1 AS id, false AS gone FROM range(1_200_000)");
  workspace_.Run("SET memory_limit = '64MB'");
  const std::string file = workspace_.Value("SELECT _file FROM t LIMIT 1");
  for (int i = 0; i < 3; ++i) {
    EXPECT_THAT(Apply("t", Format("SELECT hash({}::BIGINT) >> 1 AS id, true AS gone", i)),
                Contains(file));
  }
  EXPECT_EQ(workspace_.Value("SELECT count(*) FROM t"), "1199997");
}

}  // namespace
}  // namespace tarn::test
