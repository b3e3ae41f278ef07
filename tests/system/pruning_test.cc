// Tests pruning, by counting the files that a statement opens.

#include <cstring>
#include <thread>

#include "base/text.h"
#include "io/storage/path.h"
#include "support/watched_store.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::ContainsRegex;

class Pruning : public testing::Test {
 protected:
  // Runs `sql`, and returns how many files it opened whose names end with `ending`.
  size_t Opens(const std::string& sql, const std::string& ending = ".parquet") {
    if (ending != ".parquet") workspace_.Reopen();  // A loaded table keeps its metadata.
    std::set<std::string> paths;
    store_->on_open = [&](const std::string& path) {
      if (path.ends_with(ending) && !path.ends_with(".checkpoint.parquet")) paths.insert(path);
    };
    rows_ = workspace_.Rows(sql);
    store_->on_open = nullptr;
    return paths.size();
  }

  void FortySortedFiles(const char* format) {
    workspace_.Run(
        Format("CREATE TABLE t (id BIGINT, v STRING, s STRUCT<n: BIGINT>) USING {}", format));
    for (int i = 0; i < 40; ++i) {
      workspace_.Run(Format("INSERT INTO t SELECT range, 'old', {{n: range}} FROM range({}, {})",
                            100 * i, 100 * i + 100));
    }
  }

  std::shared_ptr<WatchedStore> store_ = std::make_shared<WatchedStore>();
  Workspace workspace_{{.store = store_}};
  Lines rows_;
};

class FilePruning : public Pruning, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Both, FilePruning, testing::ValuesIn(kFormats), FormatName);

TEST_P(FilePruning, AFeedOpensOnlyTheFilesThatItsCommitsTouched) {
  FortySortedFiles(GetParam());
  workspace_.Run("UPDATE t SET v = 'new' WHERE id = 1234");
  EXPECT_EQ(Opens("FROM CHANGES(t, 41)"), 2);
  EXPECT_EQ(rows_.size(), 2);
  EXPECT_EQ(Opens("FROM CHANGES(t) WHERE _commit_version = 7"), 1);
  EXPECT_EQ(Opens("FROM (SELECT id, _change_ordinal + 1 AS n FROM CHANGES(t, 1)) JOIN range(9999) "
                  "r(id) USING (id) WHERE n IN (3, 5) AND id >= 0"),
            2);
  EXPECT_EQ(rows_.size(), 200);
  // These filters depend on the rows of other commits.
  Opens("FROM (SELECT _commit_version AS v, count(*) OVER () AS n FROM CHANGES(t)) WHERE v = 7");
  EXPECT_EQ(rows_.at(0), "7 | 4002");
  Opens("FROM range(3) r(id) LEFT JOIN CHANGES(t) USING (id) WHERE _commit_version IS NULL");
  EXPECT_EQ(rows_, Lines{});
  EXPECT_EQ(Opens("FROM CHANGES(t, 1, 40) WHERE id = 1234"), 1);
  EXPECT_EQ(Opens("FROM CHANGES(t, 40) WITH ('net_changes' = true)"), 3);
}

TEST_P(FilePruning, AFeedReadsAFileOnceHoweverManyCommitsDeleteFromIt) {
  workspace_.Run(Format("CREATE TABLE t (id BIGINT) USING {}", GetParam()));
  workspace_.Run("INSERT INTO t FROM range(5000)");
  for (int id = 2; id < 8; ++id) workspace_.Run(Format("DELETE FROM t WHERE id % 1000 = {}", id));
  const std::string sql =
      "SELECT count(*), count_if(id % 1000 = _commit_version) FROM CHANGES(t, 2)";
  EXPECT_EQ(workspace_.Value(sql), "30 | 30");
  EXPECT_EQ(workspace_.Rows("SELECT id FROM CHANGES(t, 2) JOIN (SELECT 2 + (random() * 0)::INT AS "
                            "n) ON n = _change_ordinal WHERE id < 999"),
            Lines{"4"});
  EXPECT_THAT(Join(workspace_.Rows("EXPLAIN ANALYZE " + sql), "\n"),
              testing::HasSubstr("Files Read: 1 "));
}

TEST_P(FilePruning, AFeedDoesNotDecodeARowGroupThatDidNotChange) {
  workspace_.Run(Format("CREATE TABLE t (id BIGINT, v STRING) USING {}", GetParam()));
  workspace_.Run("SET threads = 1");
  workspace_.Run("INSERT INTO t SELECT range, md5(range::STRING) FROM range(400000)");
  workspace_.Run("DELETE FROM t WHERE id = 399999");
  const std::string path(storage::WithoutFileScheme(workspace_.Value("SELECT max(_file) FROM t")));
  WriteFile(path, ReadFile(path).replace(4, 100'000, 100'000, '\xAB'));
  EXPECT_NE(ErrorOf([&] { workspace_.Rows("SELECT sum(id), max(v) FROM t"); }), "no error");
  EXPECT_EQ(workspace_.Rows("SELECT id, length(v) FROM CHANGES(t, 2)"), Lines{"399999 | 32"});
}

TEST_P(FilePruning, ConstantsAndJoinsSkipFilesByTheirBounds) {
  FortySortedFiles(GetParam());
  EXPECT_EQ(Opens("FROM t WHERE id BETWEEN 150 AND 250"), 2);
  EXPECT_EQ(Opens("FROM t WHERE id IN (5, 3999)"), 2);
  EXPECT_EQ(Opens("FROM t WHERE id = 5 OR s.n >= 3900"), 2);
  EXPECT_EQ(rows_.size(), 101);
  EXPECT_EQ(Opens("FROM t WHERE v IS NULL"), 0);
  EXPECT_EQ(Opens("FROM t JOIN (SELECT 1234 + (random() * 0)::BIGINT AS id) USING (id)"), 1);
  EXPECT_EQ(rows_.size(), 1);
  Opens("EXPLAIN ANALYZE FROM t WHERE id BETWEEN 150 AND 250");
  EXPECT_THAT(Join(rows_, "\n"), ContainsRegex("Files Read: 2.*Files Skipped: 38"));
}

TEST_P(FilePruning, MergingOneKeyReadsOneFileAndMergingNoneReadsNone) {
  FortySortedFiles(GetParam());
  workspace_.Run("CREATE TEMPORARY VIEW s AS SELECT 1234 + (random() * 0)::BIGINT AS id");
  const char* merge =
      "MERGE INTO t USING (FROM s WHERE id {}) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET v = "
      "'new' "
      "WHEN NOT MATCHED THEN INSERT (id) VALUES (id)";
  EXPECT_EQ(Opens(FormatArgs(merge, fmt::make_format_args("> 0"))), 1);
  EXPECT_EQ(Opens(FormatArgs(merge, fmt::make_format_args("< 0"))), 0);
  EXPECT_EQ(workspace_.Value("SELECT count(*), count_if(v = 'new') FROM t"), "4000 | 1");
}

TEST_P(FilePruning, APathIntoAShreddedVariantDecodesOnlyItsColumnInFilesThatMayMatch) {
  workspace_.Run(Format(
      "CREATE TABLE t (v VARIANT) USING {} TBLPROPERTIES ('write.variant.shredding' = '$.n')",
      GetParam()));
  for (int first : {0, 10000, 20000}) {
    workspace_.Run(Format(
        "INSERT INTO t SELECT {{n: range, text: md5(range::STRING)}} FROM range({0}, {0} + 10000)",
        first));
  }
  // Bounds say nothing of a value that has another type.
  workspace_.Run(
      "INSERT INTO t VALUES (parse_json('{\"n\": 1}')), (parse_json('{\"n\": 2}')), "
      "(parse_json('{\"n\": \"15000\"}'))");
  const Lines files = workspace_.Rows(
      "SELECT DISTINCT _file FROM t WHERE v:text IS NOT NULL AND v:n::int % 20000 = 5");
  const auto damage = [&](size_t kept) {
    for (const std::string& file : files) {
      const std::string path(storage::WithoutFileScheme(file));
      std::string bytes = ReadFile(path);
      uint32_t footer = 0;
      std::memcpy(&footer, &bytes[bytes.size() - 8], 4);
      std::fill(bytes.begin() + 4, bytes.end() - 8 - footer - kept, '\xAB');
      WriteFile(path, bytes);
    }
  };
  damage(100'000);
  EXPECT_NE(ErrorOf([&] { workspace_.Rows("SELECT max(v:text::string) FROM t"); }), "no error");
  EXPECT_EQ(workspace_.Value("SELECT sum(v:n::bigint) FROM t"), "450000003");
  damage(0);
  EXPECT_NE(ErrorOf([&] { workspace_.Rows("SELECT sum(v:n::bigint) FROM t"); }), "no error");
  EXPECT_EQ(workspace_.Value("SELECT count(*) FROM t WHERE v:n::bigint = 15000"), "2");
}

TEST_F(Pruning, PartitionsSkipFilesAndWholeManifests) {
  workspace_.Run(
      "CREATE TABLE t (ts TIMESTAMP, name STRING) PARTITIONED BY (day(ts), bucket(4, name))");
  for (int day = 1; day <= 5; ++day) {
    workspace_.Run(
        Format("INSERT INTO t SELECT '2026-03-0{} 10:00', 'n' || range FROM range(100)", day));
  }
  EXPECT_EQ(Opens("FROM t WHERE name = 'n50'"), 5);
  EXPECT_EQ(rows_.size(), 5);
  EXPECT_EQ(Opens("FROM t WHERE ts >= '2026-03-02' AND ts < '2026-03-04'", "-m0.avro"), 2);
  EXPECT_EQ(rows_.size(), 200);
}

TEST_F(Pruning, AJoinSkipsTheManifestsOfALargeTable) {
  workspace_.Run("CREATE TABLE t (p BIGINT) PARTITIONED BY (p)");
  for (int i = 0; i < 3; ++i)
    workspace_.Run(Format("INSERT INTO t FROM range({}, {})", 400 * i, 400 * i + 400));
  EXPECT_EQ(Opens("FROM t JOIN (SELECT 500 + (random() * 0)::BIGINT AS p) USING (p)", "-m0.avro"),
            1);
  EXPECT_EQ(rows_, Lines{"500"});
}

TEST_F(Pruning, ListingsThatRunSideBySideLoadEachTableOnce) {
  constexpr int kTables = 4;
  for (int i = 0; i < kTables; ++i) workspace_.Run(Format("CREATE TABLE t{} (id INT)", i));
  int opens = 0;
  store_->on_open = [&](const std::string&) {
    ++opens;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // lets the other listing catch up
  };
  const Lines rows = workspace_.Rows(
      "SELECT table_name FROM duckdb_tables() UNION ALL SELECT table_name FROM duckdb_columns() "
      "WHERE database_name = 'lake'");
  EXPECT_EQ(rows.size(), 2 * kTables);
  EXPECT_EQ(opens, kTables);
}

}  // namespace
}  // namespace tarn::test
