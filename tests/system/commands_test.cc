// Tests every command on every kind of object, and on names that need escaping.

#include "base/text.h"
#include "catalog/sqlite/connection.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr std::array kKinds = {"missing", "space", "tbl", "stored", "brief", "lake"};

// The expected SQLSTATE, or "ok", for each of kKinds in order.
constexpr const char* kOnTable = "42P01 42P01 ok 42809 42809 42P01";
constexpr const char* kOnView = "42P01 42P01 42809 ok ok 42P01";
constexpr const char* kOnEither = "42P01 42P01 ok ok ok 42P01";
constexpr const char* kOnNamespace = "42704 ok 42704 42704 42704 ok";
constexpr const char* kChangesNamespace = "42704 ok 42704 42704 42704 0A000";
constexpr const char* kOnCatalog = "42P08 42P08 42P08 42P08 42P08 ok";

struct CommandCase {
  const char* sql;  // @ is the name
  const char* outcomes;
  const char* format = nullptr;  // set if only one table format has the feature
};

constexpr CommandCase kCases[] = {
    {"USE @", kOnNamespace},
    {"USE NAMESPACE @", kOnNamespace},
    {"SET CATALOG @", kOnCatalog},
    {"CREATE CATALOG @ WITH ('type' = 'sqlite', 'warehouse' = 'c')", "ok ok ok ok ok 42710"},
    {"DROP CATALOG @", "42P08 42P08 42P08 42P08 42P08 0A000"},
    {"CREATE NAMESPACE @", "ok 42P06 ok ok ok 42P06"},
    {"ALTER NAMESPACE @ SET PROPERTIES ('k' = 'v')", kChangesNamespace},
    {"ALTER NAMESPACE @ UNSET PROPERTIES IF EXISTS ('k')", kChangesNamespace},
    {"ALTER NAMESPACE @ SET LOCATION 'x'", kChangesNamespace},
    {"DROP NAMESPACE @", kChangesNamespace},
    {"DROP NAMESPACE IF EXISTS @ CASCADE", "ok ok ok ok ok 0A000"},
    {"COMMENT ON NAMESPACE @ IS 'x'", kChangesNamespace},
    {"DESC NAMESPACE EXTENDED @", kOnNamespace},
    {"SHOW NAMESPACES IN @", kOnNamespace},
    {"SHOW TABLES IN @", kOnNamespace},
    {"SHOW VIEWS IN @", kOnNamespace},
    {"CREATE TABLE @ (a INT)", "ok ok 42P07 42P07 ok ok"},
    {"CREATE TABLE IF NOT EXISTS @ (a INT)", "ok ok ok 42809 ok ok"},
    {"CREATE OR REPLACE TABLE @ (a INT)", "ok ok ok 42809 ok ok"},
    {"DROP TABLE @", kOnTable},
    {"DROP TABLE IF EXISTS @ PURGE", "ok ok ok 42809 42809 ok"},
    {"TRUNCATE TABLE @", kOnTable},
    {"SHOW COLUMNS IN @", kOnEither},
    {"SHOW TBLPROPERTIES @", kOnEither},
    {"SHOW CREATE TABLE @", kOnEither},
    {"DESC TABLE EXTENDED @", kOnEither},
    {"DESC @ a", kOnEither},
    {"ALTER TABLE @ RENAME TO x", kOnTable},
    {"ALTER TABLE @ ADD COLUMN x INT", kOnTable},
    {"ALTER TABLE @ DROP COLUMN b", kOnTable},
    {"ALTER TABLE @ RENAME COLUMN b TO x", kOnTable},
    {"ALTER TABLE @ ALTER COLUMN b FIRST", kOnTable},
    {"ALTER TABLE @ ALTER COLUMN b TYPE BIGINT", kOnTable},
    {"ALTER TABLE @ ALTER COLUMN b SET DEFAULT 2", kOnTable},
    {"ALTER TABLE @ SET TBLPROPERTIES ('k' = 'v')", kOnTable},
    {"ALTER TABLE @ UNSET TBLPROPERTIES IF EXISTS ('k')", kOnTable},
    {"ALTER TABLE @ ADD PARTITION FIELD b", kOnTable, "iceberg"},
    {"ALTER TABLE @ DROP PARTITION FIELD a", kOnTable, "iceberg"},
    {"ALTER TABLE @ CREATE BRANCH x", kOnTable, "iceberg"},
    {"ALTER TABLE @ DROP TAG IF EXISTS x", kOnTable},
    {"ALTER TABLE @ ADD CONSTRAINT x CHECK (a > 0)", kOnTable, "delta"},
    {"ALTER TABLE @ DROP CONSTRAINT IF EXISTS x", kOnTable},
    {"CREATE VIEW @ AS SELECT 1", "ok ok 42P07 42P07 ok ok"},
    {"CREATE OR REPLACE VIEW @ AS SELECT 1", "ok ok 42809 ok ok ok"},
    {"CREATE TEMPORARY VIEW @ AS SELECT 1", "ok ok ok ok 42P07 ok"},
    {"ALTER VIEW @ AS SELECT 1", kOnView},
    {"ALTER VIEW @ RENAME TO x", kOnView},
    {"ALTER VIEW @ SET TBLPROPERTIES ('k' = 'v')", kOnView},
    {"DROP VIEW @", kOnView},
    {"DROP VIEW IF EXISTS @", "ok ok 42809 ok ok ok"},
    {"COMMENT ON TABLE @ IS 'x'", kOnTable},
    {"COMMENT ON VIEW @ IS 'x'", kOnView},
    {"COMMENT ON COLUMN @.a IS 'x'", kOnEither},
    {"FROM @", kOnEither},
    {"EXPLAIN FROM @", kOnEither},
    {"COPY @ TO 'out.csv'", kOnEither},
    {"INSERT INTO @ VALUES (1, 1, 1)", kOnTable},
    {"INSERT OVERWRITE @ VALUES (1, 1, 1)", kOnTable},
    {"UPDATE @ SET b = 2", kOnTable},
    {"DELETE FROM @", kOnTable},
    {"MERGE INTO @ t USING (SELECT 1 AS a) s ON t.a = s.a WHEN MATCHED THEN DELETE", kOnTable},
    {"AUTO CDC INTO @ FROM (SELECT 1 AS a, 2 AS b) KEYS (a) SEQUENCE BY b",
     "ok ok ok 42809 42809 ok"},
    {"FROM CHANGES(@)", kOnTable},
    {"FROM @ VERSION AS OF 1", kOnTable},
    {"FROM @.snapshots, @.files, @.partitions", "42P01 42P01 ok 42P01 42P01 42P01"},
    {"DESCRIBE HISTORY @", kOnTable},
    {"RESTORE TABLE @ TO VERSION AS OF 1", kOnTable},
    {"OPTIMIZE @", kOnTable},
    {"REORG TABLE @ APPLY (PURGE)", kOnTable},
    {"VACUUM @", kOnTable},
    {"ANALYZE @", kOnTable},
    {"SHOW COLUMN STATS @", kOnTable}};

std::string With(const std::string& sql, const std::string& name) {
  std::string text;
  for (const char c : sql) text += c == '@' ? name : std::string{c};
  return text;
}

void RunScript(Workspace& workspace, const std::string& sql) {
  workspace.session().ExecuteScript(sql, RowsOf);
}

using Commands = OnBothFormats;
INSTANTIATE_TEST_SUITE_P(Both, Commands, testing::ValuesIn(kFormats), FormatName);

TEST_P(Commands, EachTakesOnlyItsKindOfName) {
  Workspace workspace({}, GetParam());
  RunScript(workspace,
            Format(R"(
      CREATE NAMESPACE space;
      CREATE TABLE tbl (a INT, b INT DEFAULT 1, kept INT) PARTITIONED BY (a) TBLPROPERTIES ({});
      INSERT INTO tbl VALUES (1, 1, 1);
      CREATE VIEW stored AS SELECT 1 AS a)",
                   GetParam() == std::string("delta")
                       ? "'delta.columnMapping.mode' = 'name', 'delta.enableTypeWidening' = 'true'"
                       : "'x' = 'y'"));
  std::filesystem::copy("warehouse", "saved", std::filesystem::copy_options::recursive);

  bool is_fresh = false;
  for (const CommandCase& test : kCases) {
    const Lines outcomes = Split(test.outcomes, ' ');
    for (size_t i = 0; i < kKinds.size(); ++i) {
      if (!is_fresh) {
        workspace.Reopen();
        std::filesystem::remove_all("warehouse");
        std::filesystem::copy("saved", "warehouse", std::filesystem::copy_options::recursive);
        workspace.Run("CREATE TEMPORARY VIEW brief AS SELECT 1 AS a");
      }
      const std::string sql = With(test.sql, kKinds[i]);
      const std::string error = ErrorOf([&] { RunScript(workspace, sql); });
      const bool lacks_feature =
          outcomes[i] == "ok" && test.format != nullptr && test.format != std::string(GetParam());
      const std::string expected = lacks_feature ? "0A000" : outcomes[i];
      EXPECT_THAT(error, StartsWith(expected == "ok" ? "no error" : "[" + expected + "]")) << sql;
      is_fresh = error != "no error";
    }
  }
}

TEST_P(Commands, OddNamesWorkAndStayInsideTheWarehouse) {
  Workspace workspace({}, GetParam());
  for (const std::string name : {"`a b`", "`it's`", R"("say ""x""")", "`a``b`", "`/etc`", "`\\x`",
                                 "`Ελλάδα`", "`%_*`", "`_x`", "` `", "`select`"}) {
    SCOPED_TRACE(name);
    for (const std::string& table : {name, std::string("`../../a.b`")}) {
      const std::string full = Format("{0}.{0}.{1}", name, table);
      RunScript(workspace, With(Format(R"(
          CREATE NAMESPACE IF NOT EXISTS @.@; USE @.@;
          CREATE TABLE {0} AS SELECT 1 AS @;
          CREATE VIEW v AS SELECT {1}.@ FROM {1};
          ALTER TABLE {0} RENAME TO gone; ALTER TABLE gone RENAME TO {1};
          COMMENT ON COLUMN {0}.@ IS 'x'; USE default)",
                                       full, table),
                                name));
      const std::string create = workspace.Value("SHOW CREATE TABLE " + full);
      RunScript(workspace, Format("DROP TABLE {0}; {1}; INSERT INTO {0} VALUES (2)", full, create));
      EXPECT_EQ(workspace.Value(With("FROM @.@.v", name)), "2");
      RunScript(workspace, With("ALTER VIEW @.@.v RENAME TO @.@; DROP VIEW @.@", name));
    }
  }
  for (const std::string& path : FilesUnder(".")) EXPECT_THAT(path, StartsWith("./warehouse/"));
  EXPECT_EQ(workspace.Value("SELECT count(*) FROM information_schema.tables"), "22");
  for (const std::string& table : workspace.Rows("SHOW NAMESPACES"))
    EXPECT_THAT(table, testing::Not(HasSubstr(".")));

  for (const std::string& sql :
       Lines{"CREATE NAMESPACE `..`", "CREATE NAMESPACE a.`../b`", "CREATE TABLE `a\nb` (a INT)",
             "CREATE VIEW `\t` AS SELECT 1", "CREATE CATALOG `../c` WITH ('type' = 'sqlite')"}) {
    EXPECT_THAT(ErrorOf([&] { workspace.Run(sql); }), StartsWith("[42602]")) << sql;
  }
  EXPECT_THAT(
      ErrorOf([&] { workspace.Run(Format("CREATE VIEW {} AS SELECT 1", std::string(256, 'v'))); }),
      StartsWith("[54000]"));
}

TEST_P(Commands, TheOptimiserUsesWhatAnalyzeFound) {
  Workspace workspace({}, GetParam());
  workspace.Run(
      "CREATE TABLE t AS SELECT 'k' || i % 50 AS k, i::STRING AS u FROM range(200000) r(i)");
  const auto estimate = [&](const std::string& where) {
    const std::string plan = workspace.Value("EXPLAIN (FORMAT json) FROM t WHERE " + where);
    const std::string key = "\"Estimated Cardinality\": \"";
    return std::stoi(plan.substr(plan.rfind(key) + key.size()));
  };
  EXPECT_GT(estimate("u = '7'"), 10'000);
  workspace.Run("ANALYZE t");
  EXPECT_NEAR(estimate("k = 'k7'"), 4'000, 100);
  EXPECT_LE(estimate("u = '7'"), 2);
  EXPECT_NEAR(std::stoi(Split(workspace.Rows("SHOW COLUMN STATS t").at(1), '|').at(3)), 200'000,
              5'000);
}

TEST_P(Commands, ACatalogOfLayoutTwoIsReadAsItIsAndUpgradedByAWrite) {
  Workspace workspace({}, GetParam());
  workspace.Run("CREATE TABLE t AS SELECT 1 AS a");
  workspace.Reopen();
  catalog::Sqlite file("warehouse/catalog.db");

  file.Query("DROP TABLE tarn_home");
  file.Query("PRAGMA user_version = 2");

  EXPECT_EQ(workspace.Rows("FROM t"), Lines{"1"});
  EXPECT_EQ(workspace.Rows("SHOW CATALOGS"), Lines{"lake"});
  EXPECT_EQ(file.Query("PRAGMA user_version").at(0), Lines{"2"});
  workspace.Run("CREATE CATALOG c WITH ('type' = 'sqlite', 'warehouse' = 'c')");
  workspace.Run("INSERT INTO t VALUES (2)");
  EXPECT_EQ(file.Query("PRAGMA user_version").at(0), Lines{"3"});
  EXPECT_EQ(workspace.Value("SELECT sum(a) FROM t"), "3");
}

}  // namespace
}  // namespace tarn::test
