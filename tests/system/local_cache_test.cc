// Tests batches that find and fetch their rows through the local cache. The judge is a second
// warehouse that has no cache.

#include "base/text.h"
#include "support/cache_damage.h"
#include "support/watched_store.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

// The key columns for a row whose number is `n`, with their names.
struct KeyKind {
  const char* names;
  const char* values;
};

constexpr KeyKind kKeyKinds[] = {
    // Consecutive, evenly spaced, random, and at both ends of the range.
    {"id", R"(CASE n % 5 WHEN 0 THEN n // 5 - 600 WHEN 1 THEN 5000 + n * 37
              WHEN 2 THEN (hash(n)::HUGEINT - 9223372036854775808)::BIGINT
              WHEN 3 THEN 9223372036854775807 - n // 5
              ELSE n // 5 - 9223372036854775807 - 1 END::BIGINT AS id)"},
    {"id", "md5(n::STRING)::UUID AS id"},
    // Keys that start other keys, that share long prefixes, and that hold the bytes 00 and 01.
    {"id",
     "repeat('ab', n % 9) || repeat(chr((n // 9 % 3)::INT), n % 4) || n // 36 || ' ' || n % 36 AS "
     "id"},
    {"tenant, id", "(n % 7)::INT AS tenant, DATE '2020-01-01' + (n // 7)::INT AS id"}};

class LocalCache : public OnBothFormats {
 protected:
  // Runs `sql` with the cache and without, and returns the files that the first opened.
  std::set<std::string> Run(const std::string& sql) {
    std::set<std::string> opened;
    std::mutex mutex;
    store_->on_open = [&](const std::string& path) {
      const std::scoped_lock lock(mutex);
      opened.insert(path);
    };
    const auto counts = workspace_.Run(sql).counts();
    store_->on_open = nullptr;
    if (!judge_) {
      judge_.emplace(Database({.warehouse = "judge", .cache_limit_bytes = 0}).Connect())
          .Execute(Format("SET default_table_format = '{}'", GetParam()));
    }
    EXPECT_EQ(counts, judge_->Execute(sql).counts()) << sql;
    return opened;
  }

  void ExpectSameRows(const std::string& sql = "FROM t ORDER BY ALL") {
    Result judged = judge_->Execute(sql);
    EXPECT_TRUE(workspace_.Rows(sql) == RowsOf(judged)) << sql;
  }

  // Applies an event for each number `n` of `numbers`, with `more` columns.
  std::set<std::string> Apply(const std::string& numbers, const std::string& more = "n AS v",
                              const std::string& clauses = "") {
    return Run(Statement(numbers, more, clauses));
  }

  std::string Statement(const std::string& numbers, const std::string& more,
                        const std::string& clauses = "") {
    return Format(R"(AUTO CDC INTO t FROM (SELECT {0}, {1}, {2} AS seq, false AS gone FROM {3})
                     KEYS ({4}) APPLY AS DELETE WHEN gone SEQUENCE BY seq
                     COLUMNS * EXCEPT (gone, seq) {5})",
                  key_.values, more, ++sequence_, numbers, key_.names, clauses);
  }

  std::string FirstFile() { return workspace_.Value("SELECT _file FROM t LIMIT 1"); }

  std::shared_ptr<WatchedStore> store_ = std::make_shared<WatchedStore>();
  Workspace workspace_{{.store = store_}, GetParam()};
  std::optional<Session> judge_;
  KeyKind key_ = {"id", "n AS id"};
  int sequence_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Both, LocalCache, testing::ValuesIn(kFormats), FormatName);

TEST_P(LocalCache, GivesTheTableThatScanningGivesForAnyKey) {
  const Lines between = {
      R"(INSERT INTO t SELECT {0}, -1 FROM range(15000) r(n) WHERE hash(n) % 5 > 0
         ORDER BY hash(n, 1))",
      "INSERT INTO t (v) VALUES (1), (2)",
      "DELETE FROM t WHERE hash(id) % 11 = 0",
      "UPDATE t SET v = -2 WHERE hash(id) % 13 = 0",
      "OPTIMIZE t",
      "ALTER TABLE t ADD COLUMN more INT",
      "RESTORE TABLE t TO VERSION AS OF 5"};
  for (const KeyKind& key : kKeyKinds) {
    SCOPED_TRACE(key.values);
    Run(Format("CREATE TABLE t {} AS SELECT {}, n AS v FROM range(0) r(n)",
               GetParam() == std::string("delta")
                   ? "TBLPROPERTIES ('delta.enableRowTracking' = 'true')"
                   : "",
               key.values));
    for (size_t step = 0; step < between.size(); ++step) {
      Run(Format(fmt::runtime(between[step]), key.values));
      workspace_.Run("CREATE OR REPLACE TABLE before AS SELECT *, _row_id AS was FROM t");
      // Every other batch is older than the one before it, and some updates are partial.
      Run(Format(R"(AUTO CDC INTO t FROM (
                      SELECT {0}, nullif(hash(n, {2}) % 9, 0)::BIGINT AS v, {3} AS seq,
                             hash(n, {2}, 0) % 4 = 0 AS gone
                      FROM range(15000) r(n) WHERE hash(n, {2}, 1) % 3 = 0)
                    KEYS ({1}) IGNORE NULL UPDATES APPLY AS DELETE WHEN gone SEQUENCE BY seq
                    COLUMNS * EXCEPT (gone, seq))",
                 key.values, key.names, step, step ^ 1));
      ExpectSameRows();
      ASSERT_EQ(workspace_.Value(Format("SELECT count(*) FROM t JOIN before USING ({}) "
                                        "WHERE t._row_id IS DISTINCT FROM was",
                                        key.names)),
                "0");
    }
    EXPECT_THAT(CachedFiles("keys"), Not(IsEmpty()));
    Run("DROP TABLE t PURGE");
    EXPECT_THAT(CachedFiles(), IsEmpty());
  }
}

TEST_P(LocalCache, SparesAFileFromBeingReadAgainEvenByANewProcess) {
  for (const char* clauses : {"", "IGNORE NULL UPDATES", "STORED AS SCD TYPE 2"}) {
    SCOPED_TRACE(clauses);
    key_ = kKeyKinds[1];
    Apply("range(5000) r(n)", "n AS v, 'kept' AS w", clauses);
    const std::string file = FirstFile();
    const auto update = [&](int n) {
      return Apply(Format("range({0}, {0} + 1) r(n)", n), "-n AS v, NULL::STRING AS w", clauses);
    };
    EXPECT_THAT(update(1), Contains(file));
    EXPECT_THAT(CachedFiles(), IsEmpty()) << "A job that runs once should build nothing";
    EXPECT_THAT(update(2), Contains(file));
    workspace_.Reopen();
    EXPECT_THAT(update(3), Not(Contains(file)));
    ExpectSameRows();
    Run("DROP TABLE t PURGE");
  }
}

TEST_P(LocalCache, ChangesNoResultWhateverHappensToIt) {
  key_ = kKeyKinds[1];
  const auto update = [&] {
    Apply(Format("range(9000) r(n) WHERE hash(n, {}) % 10 = 0", sequence_),
          Format("n + {} AS v, NULL::STRING AS w", sequence_), "IGNORE NULL UPDATES");
  };
  Apply("range(8000) r(n)", "n AS v, md5(n::STRING) AS w");
  for (int damage = 1; damage < kCacheDamages; ++damage) {
    for (const int percent : {30, 99}) {
      update();
      update();
      ASSERT_THAT(CachedFiles("keys"), Not(IsEmpty()));
      ASSERT_THAT(CachedFiles("rows"), Not(IsEmpty()));
      DamageCache(static_cast<CacheDamage>(damage), percent);
      // A running process holds pages that it has checked, and a new one holds none.
      if (percent == 30) workspace_.Reopen();
      update();
      ExpectSameRows();
    }
  }
}

TEST_P(LocalCache, IgnoresFilesThatItCachedForAnEarlierStateOfTheTable) {
  const auto update = [&](const char* value) {
    Apply("range(0, 3000, 20) r(n)", Format("{} AS v, NULL::STRING AS w", value),
          "IGNORE NULL UPDATES");
  };
  Run("CREATE TABLE t (id BIGINT, v INT, w STRING) "
      "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')");
  Apply("range(3000) r(n)", "0 AS v, 'old' AS w");
  for (const char* value : {"1", "2", "3"}) update(value);
  fs::copy("warehouse/_tarn_cache", "stale", fs::copy_options::recursive);
  for (const char* sql : {"ALTER TABLE t DROP COLUMN w", "ALTER TABLE t ADD COLUMN w STRING",
                          "DELETE FROM t WHERE id % 3 = 0", "OPTIMIZE t"}) {
    Run(sql);
    fs::remove_all("warehouse/_tarn_cache");
    fs::copy("stale", "warehouse/_tarn_cache", fs::copy_options::recursive);
    if (std::string_view(sql).starts_with("ALTER TABLE t DROP")) continue;
    update("4");
    ExpectSameRows();
  }
  EXPECT_EQ(workspace_.Value("SELECT count(w) FROM t"), "0");
}

TEST_P(LocalCache, CopiesValuesOfEveryTypeExactly) {
  const std::string values = R"(n % 2 = 0 AS b, n::INT - 9 AS i, -0.0::DOUBLE * n AS d,
      'nan'::FLOAT AS f, (n * -1.5)::DECIMAL(30, 2) AS wide, DATE '0001-01-01' + n::INT AS day,
      repeat('é', n % 40) AS text, repeat('\x00', n % 3)::BLOB AS bytes,
      if(n % 5 = 0, NULL, {a: nullif(n % 3, 0), deeper: {l: range(n % 4)}}) AS s,
      [[n, NULL], NULL, []] AS lists, MAP {n: [{x: n::STRING}]} AS m,
      parse_json('{"n": ' || n || '}') AS variant)";
  Apply("range(6000) r(n)", "0 AS v, " + values);
  const std::string file = FirstFile();
  std::set<std::string> opened;
  for (int round = 0; round < 3; ++round) {
    opened = Apply(Format("range({}, 6000, 9) r(n)", round), "1 AS v, ['v'] AS sent",
                   "COLUMNS TO UPDATE sent");
  }
  EXPECT_THAT(opened, Not(Contains(file)));
  ExpectSameRows("FROM t ORDER BY id");
}

TEST_P(LocalCache, StillShowsThatAKeyHasSeveralRows) {
  Run("CREATE TABLE t AS SELECT range // 3 AS id, -1::BIGINT AS v FROM range(5000)");
  Run("DELETE FROM t WHERE id = 1 AND _pos > 3");
  for (int i = 0; i < 2; ++i) Apply("range(1, 2) r(n)");
  ASSERT_THAT(CachedFiles("keys"), Not(IsEmpty()));
  // The rows of key 341 straddle the end of the first page.
  Run("DELETE FROM t WHERE _pos = 1025");
  EXPECT_THAT(ErrorOf([&] { workspace_.Run(Statement("range(341, 342) r(n)", "n AS v")); }),
              HasSubstr("several rows with the key id = 341"));
}

TEST_P(LocalCache, MergesTheSegmentsOfManyBatches) {
  for (int batch = 0; batch < 60; ++batch) Apply(Format("range({}, 600, 7) r(n)", batch));
  EXPECT_THAT(CachedFiles("keys"), SizeIs(testing::Lt(49)));
  for (int batch = 0; batch < 60; ++batch)
    Apply(Format("(VALUES ({0}), (1000 + {0}), (5000 - {0})) r(n)", batch));
  EXPECT_THAT(CachedFiles("keys"), SizeIs(testing::Lt(49)));
  ExpectSameRows();
}

TEST_P(LocalCache, IsPrivateAndIsClearedByEachStepOfAnErasure) {
  Apply("range(3000) r(n)", "n AS v, 'secret' AS w");
  for (const char* sql : {"REORG TABLE t APPLY (PURGE)", "VACUUM t", "DROP TABLE t PURGE"}) {
    for (int i = 0; i < 2; ++i)
      Apply(Format("range({}, 3000, 50) r(n)", sequence_), "0 AS v", "IGNORE NULL UPDATES");
    ASSERT_THAT(CachedFiles("rows"), Not(IsEmpty()));
    for (const fs::path path : CachedFiles()) {
      EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
      EXPECT_EQ(fs::status(path.parent_path()).permissions(), fs::perms::owner_all);
    }
    // A process that keeps no cache of its own must still clear it.
    Database({.cache_limit_bytes = 0}).Connect().Execute(sql);
    EXPECT_THAT(CachedFiles(), IsEmpty()) << sql;
    judge_->Execute(sql);
  }
}

TEST_P(LocalCache, IsNoPlaceForATable) {
  EXPECT_THAT(ErrorOf([&] { Run("CREATE TABLE t (id INT) LOCATION 'warehouse/_tarn_cache/t'"); }),
              HasSubstr("local cache"));
  EXPECT_THAT(FilesUnder("warehouse/_tarn_cache"), IsEmpty());
}

TEST(LocalCacheLimit, IsKeptAndOnlyIdleFilesMakeRoom) {
  constexpr uint64_t kLimitBytes = 1'000'000;
  Workspace workspace({.cache_limit_bytes = kLimitBytes});
  int sequence = 0;
  // An index of 40,000 UUIDs takes over half of the limit.
  const auto apply = [&](const char* table, int rows) {
    workspace.Run(Format(R"(AUTO CDC INTO {} FROM (SELECT md5(range::STRING)::UUID AS id, {} AS seq
                            FROM range({})) KEYS (id) SEQUENCE BY seq)",
                         table, ++sequence, rows));
    uint64_t bytes = 0;
    for (const std::string& path : FilesUnder("warehouse/_tarn_cache"))
      bytes += fs::file_size(path);
    EXPECT_LE(bytes, kLimitBytes);
  };
  const auto large_files = [] {
    Lines paths = CachedFiles();
    std::erase_if(paths, [](const std::string& path) { return fs::file_size(path) < 500'000; });
    return paths;
  };
  for (const int rows : {40'000, 100, 100}) apply("a", rows);
  const Lines of_a = large_files();
  ASSERT_THAT(of_a, SizeIs(1));
  for (const int rows : {40'000, 100, 100, 100}) apply("b", rows);
  EXPECT_EQ(large_files(), of_a);

  for (const std::string& path : FilesUnder("warehouse/_tarn_cache"))
    Age(path, std::chrono::hours(2));
  apply("b", 100);
  EXPECT_THAT(large_files(), testing::AllOf(SizeIs(1), Not(Contains(of_a[0]))));
  EXPECT_EQ(workspace.Value(Format("SELECT count(*), count_if(seq = {}) FROM b", sequence)),
            "40000 | 100");
}

}  // namespace
}  // namespace tarn::test
