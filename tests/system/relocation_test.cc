// Tests that a copied or moved warehouse is independent, and never touches the original's files.

#include <map>

#include "base/text.h"
#include "catalog/sqlite/connection.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kApply = R"(AUTO CDC INTO t FROM (VALUES {}) e(id, v, lsn) KEYS (id)
  SEQUENCE BY lsn APPLY AS DELETE WHEN v IS NULL COLUMNS id, v)";

// The parameters are the format, and whether the catalog has layout 2, which records no location.
class Relocation : public testing::TestWithParam<std::tuple<const char*, bool>> {
 protected:
  static bool IsDelta() { return std::get<0>(GetParam()) == std::string("delta"); }

  // Runs a script as a new process would, and returns the last statement's rows.
  Lines In(const std::string& warehouse, const std::string& sql) {
    Session session = Database({.warehouse = warehouse}).Connect();
    session.Execute(Format("SET default_table_format = '{}'", std::get<0>(GetParam())));
    Lines rows;
    session.ExecuteScript(sql, [&](Result& result) {
      rows = RowsOf(result);
      warnings_ = result.warnings();
    });
    return rows;
  }

  std::string ErrorIn(const std::string& warehouse, const std::string& sql) {
    return ErrorOf([&] { In(warehouse, sql); });
  }

  void MakeOriginal(const std::string& more = "") {
    WriteFile("prod/landing/1.csv", "n\n7\n");
    In("prod", Format(kApply, "(1, 'a', 1), (2, 'b', 1), (3, 'c', 1)"));
    In("prod", Format(kApply, "(2, NULL, 5)"));
    In("prod", R"(CREATE NAMESPACE n LOCATION 'prod/cold'; CREATE VIEW n.v AS FROM lake.default.t;
      CREATE TABLE files USING csv LOCATION 'prod/landing/*.csv';
      CREATE CATALOG inner_one WITH ('type' = 'sqlite', 'warehouse' = 'prod/inner');
      CREATE TABLE inner_one.default.u AS SELECT 1 AS a;)" +
                   more);
    if (!std::get<1>(GetParam())) return;
    for (const char* file : {"prod/catalog.db", "prod/inner/catalog.db"}) {
      catalog::Sqlite db(file);
      db.Query("DROP TABLE IF EXISTS tarn_home");
      db.Query("PRAGMA user_version = 2");
    }
  }

  static std::map<std::string, std::string> ContentsOf(const char* folder) {
    std::map<std::string, std::string> contents;
    for (const std::string& path : StoredFiles(folder)) contents[path] = ReadFile(path);
    return contents;
  }

  void ExpectWhole(const std::string& warehouse) {
    EXPECT_EQ(In(warehouse, "FROM n.v ORDER BY id"), (Lines{"1 | a", "3 | c"}));
    EXPECT_EQ(In(warehouse, Format("SELECT count(*) FROM t VERSION AS OF {}", IsDelta() ? 0 : 1)),
              Lines{"3"});
    EXPECT_EQ(In(warehouse, "SELECT count(*) FROM CHANGES(t)"), Lines{"4"});
    const std::string folder = Format("{}/", fs::absolute(warehouse).string());
    EXPECT_THAT(In(warehouse, "SELECT fqn FROM files").at(0), HasSubstr(folder));
    for (const char* table : {"t", "inner_one.default.u"})
      EXPECT_THAT(In(warehouse, Format("SELECT _file FROM {}", table)).at(0), HasSubstr(folder));
  }

  void ExpectWritable(const std::string& warehouse) {
    In(warehouse, Format(kApply, "(2, 'stale', 4), (3, 'new', 6)"));
    In(warehouse, R"(DELETE FROM t WHERE id = 1; OPTIMIZE t; VACUUM t RETAIN 0 HOURS;
      CREATE TABLE n.made AS SELECT 1 AS a; ALTER VIEW n.v AS SELECT v FROM lake.default.t;
      DROP TABLE inner_one.default.u PURGE)");
    EXPECT_EQ(In(warehouse, "FROM n.v"), Lines{"new"});
    EXPECT_TRUE(fs::exists(warehouse + "/cold/made"));
    In(warehouse, "DROP TABLE t PURGE");
    EXPECT_FALSE(fs::exists(warehouse + "/default/t"));
  }

  Workspace workspace_;
  Lines warnings_;
};

INSTANTIATE_TEST_SUITE_P(Both, Relocation,
                         testing::Combine(testing::ValuesIn(kFormats), testing::Bool()),
                         [](const auto& info) {
                           return Format("{}_layout_{}", std::get<0>(info.param),
                                         std::get<1>(info.param) ? 2 : 3);
                         });

TEST_P(Relocation, ACopyReadsItsOwnFilesAndWritesOnlyOnceItIsRelocated) {
  MakeOriginal();
  ASSERT_EQ(RunShell("cp -a prod test").status, 0);
  const auto original = ContentsOf("prod");
  const auto copy = ContentsOf("test");
  ExpectWhole("test");
  for (const char* sql :
       {"DELETE FROM t", "INSERT INTO t VALUES (9, 'x')", "VACUUM t RETAIN 0 HOURS",
        "DROP TABLE t PURGE", "ALTER TABLE t ADD COLUMN x INT", "CREATE TABLE n.x AS SELECT 1 AS a",
        "CREATE OR REPLACE TABLE t (a INT)", "ALTER VIEW n.v AS SELECT 1",
        "BEGIN; UPDATE t SET v = 'x'; COMMIT", "DROP TABLE inner_one.default.u PURGE"}) {
    EXPECT_THAT(ErrorIn("test", sql), AllOf(StartsWith("[25006]"), EndsWith("RELOCATE WAREHOUSE")))
        << sql;
  }
  EXPECT_TRUE(ContentsOf("test") == copy);
  In("test", "RELOCATE WAREHOUSE");
  ExpectWhole("test");
  ExpectWritable("test");
  EXPECT_TRUE(ContentsOf("prod") == original);
  ExpectWhole("prod");
  ExpectWritable("prod");
}

TEST_P(Relocation, AMovedOneOpensAndKeepsItsTablesElsewhere) {
  MakeOriginal("CREATE TABLE outside LOCATION 'elsewhere' AS SELECT 1 AS a");
  fs::create_directory("new place");
  fs::rename("prod", "new place/lake");
  ExpectWhole("new place/lake");
  In("new place/lake", "RELOCATE WAREHOUSE");
  EXPECT_EQ(warnings_, Lines{});
  fs::rename("new place", "third");
  In("third/lake", "RELOCATE WAREHOUSE; INSERT INTO outside VALUES (2)");
  EXPECT_EQ(In("third/lake", "SELECT sum(a) FROM outside"), Lines{"3"});
  ExpectWhole("third/lake");
  ExpectWritable("third/lake");
}

TEST_P(Relocation, WhatWasNotCopiedStaysTheOriginals) {
  MakeOriginal(Format(R"(CREATE NAMESPACE far LOCATION 'far'; CREATE TABLE far.t AS SELECT 1 AS a;
    CREATE VIEW far.v AS SELECT 1 AS a;
    CREATE TABLE split TBLPROPERTIES ('write.data.path' = '{}') AS SELECT 1 AS a)",
                      fs::absolute("far/split").string()));
  ASSERT_EQ(RunShell("cp -a prod test").status, 0);
  const auto far = ContentsOf("far");
  In("test", "RELOCATE WAREHOUSE");
  EXPECT_THAT(warnings_, Contains(HasSubstr("far.t")));
  if (!IsDelta()) EXPECT_THAT(warnings_, Contains(HasSubstr("split goes on reading")));
  for (const char* sql :
       {"DELETE FROM far.t", "VACUUM far.t RETAIN 0 HOURS", "DROP TABLE far.t PURGE"})
    EXPECT_THAT(ErrorIn("test", sql), StartsWith("[25006]")) << sql;
  In("test", R"(CREATE TABLE far.own AS FROM far.t; ALTER VIEW far.v AS SELECT 2 AS a;
    INSERT OVERWRITE split VALUES (2); VACUUM split RETAIN 0 HOURS; DROP TABLE split PURGE)");
  EXPECT_EQ(In("test", "FROM far.own, far.v"), Lines{"1 | 2"});
  EXPECT_TRUE(ContentsOf("far") == far);
}

TEST_P(Relocation, ATableWithALinkToTheOriginalsFilesStaysTheOriginals) {
  MakeOriginal();
  const std::string inner = IsDelta() ? "_delta_log" : "data";
  fs::rename("prod/default/t/" + inner, "disk2");
  fs::create_directory_symlink(fs::absolute("disk2"), "prod/default/t/" + inner);
  ASSERT_EQ(RunShell("cp -a prod test").status, 0);
  const auto linked = ContentsOf("disk2");
  In("test", "RELOCATE WAREHOUSE");
  EXPECT_THAT(warnings_, Contains(HasSubstr("default.t")));
  for (const char* sql : {"DELETE FROM t", "DROP TABLE t PURGE"})
    EXPECT_THAT(ErrorIn("test", sql), StartsWith("[25006]")) << sql;
  EXPECT_TRUE(ContentsOf("disk2") == linked);
}

TEST_P(Relocation, OneThatWasWrittenByTwoPathsMovesWhole) {
  MakeOriginal();
  fs::rename("prod", "second");
  fs::create_directory_symlink("second", "prod");
  In("second", "CREATE TABLE later AS SELECT 1 AS a");
  fs::rename("second", "third");
  In("third", "RELOCATE WAREHOUSE; INSERT INTO later VALUES (2)");
  EXPECT_EQ(In("third", "SELECT sum(a) FROM later"), Lines{"3"});
  ExpectWhole("third");
}

TEST_P(Relocation, AStreamOfATableOfFilesReadsNoneAgain) {
  MakeOriginal();
  WriteFile("p.sql", Format("SET default_table_format = '{}'; CREATE OR REFRESH STREAMING TABLE "
                            "loaded AS FROM STREAM(files);",
                            std::get<0>(GetParam())));
  ASSERT_EQ(RunShell("tarn pipeline run p.sql -w prod && cp -a prod test").status, 0);
  In("test", "RELOCATE WAREHOUSE");
  for (const char* file : {"test/landing/2.csv", "test/landing/3.csv"}) {
    WriteFile(file, "n\n1\n");
    ASSERT_EQ(RunShell("tarn pipeline run p.sql -w test").status, 0);
  }
  EXPECT_EQ(In("test", "SELECT n FROM loaded ORDER BY n"), (Lines{"1", "1", "7"}));
}

TEST_P(Relocation, ACopyOfHardLinksIsRefusedUntilItHasItsOwnCatalog) {
  MakeOriginal();
  ASSERT_EQ(RunShell("cp -al prod test").status, 0);
  const auto original = ContentsOf("prod");
  EXPECT_THAT(ErrorIn("test", "RELOCATE WAREHOUSE"), HasSubstr("hard link"));
  for (const std::string file : {"/catalog.db", "/inner/catalog.db"}) {
    fs::remove("test" + file);
    fs::copy("prod" + file, "test" + file);
  }
  In("test", "RELOCATE WAREHOUSE");
  ExpectWritable("test");
  EXPECT_TRUE(ContentsOf("prod") == original);
}

TEST_P(Relocation, ALinkToAWarehouseOrATableOfTheSameNameIsNoCopy) {
  In("other", "CREATE TABLE gone AS SELECT 2 AS a");
  MakeOriginal(R"(CREATE TABLE gone AS SELECT 1 AS a; DROP TABLE gone;
    CREATE TABLE gone LOCATION 'other/default/gone' OPTIONS ('adopt' = true))");
  fs::create_directory_symlink("prod", "link");
  In("link", "INSERT INTO gone VALUES (3)");
  EXPECT_EQ(In("prod", "SELECT sum(a) FROM gone"), Lines{"5"});
}

TEST(RelocatedIceberg, KeepsRowIdsTagsAndBranchesAndNoPathOfTheOriginal) {
  Workspace workspace({.warehouse = "original"});
  const std::string query = R"(SELECT *, _row_id, _last_updated_sequence_number FROM t
    UNION ALL SELECT *, _row_id, 0 FROM t.tag_old UNION ALL SELECT *, _row_id, 0 FROM t.branch_b
    ORDER BY ALL)";
  workspace.RunScript(R"(
    CREATE TABLE t (id INT, p INT) PARTITIONED BY (p) TBLPROPERTIES ('format-version' = '2');
    INSERT INTO t SELECT range, range % 3 FROM range(30); DELETE FROM t WHERE id IN (1, 2);
    ALTER TABLE t CREATE TAG old; ALTER TABLE t SET TBLPROPERTIES ('format-version' = '3');
    INSERT INTO t VALUES (40, 0), (41, 5); ALTER TABLE t CREATE BRANCH b;
    UPDATE t SET id = -id WHERE id IN (3, 4); DELETE FROM t.branch_b WHERE id = 8)");
  const Lines rows = workspace.Rows(query);
  workspace.Reopen();
  fs::rename("original", "moved");
  Session session = Database({.warehouse = "moved"}).Connect();
  session.Execute("RELOCATE WAREHOUSE");
  Result result = session.Execute(query);
  EXPECT_EQ(RowsOf(result), rows);
  for (const std::string& path : FilesUnder("moved/default")) {
    std::string text = ReadFile(path);
    if (path.ends_with(".avro") || path.ends_with(".parquet")) {
      Result decoded = session.Execute(Format("SELECT r::STRING FROM '{}' r", path));
      text = Join(RowsOf(decoded), "");
    }
    EXPECT_THAT(text, Not(HasSubstr("/original/"))) << path;
  }
}

TEST(RelocatedIceberg, OneDamagedTableDoesNotHoldUpTheRest) {
  Workspace workspace({.warehouse = "original"});
  workspace.RunScript("CREATE TABLE good AS SELECT 1 AS a; CREATE TABLE bad AS SELECT 1 AS a");
  ASSERT_EQ(RunShell("cp -a original copy && rm copy/default/bad/metadata/snap-*").status, 0);
  const Ran ran =
      RunShell("tarn -w copy -c 'RELOCATE WAREHOUSE; DELETE FROM good; DROP TABLE bad'");
  EXPECT_EQ(ran.status, 0);
  EXPECT_THAT(ran.err, HasSubstr("default.bad could not be relocated"));
}

}  // namespace
}  // namespace tarn::test
