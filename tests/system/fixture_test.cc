// Tests that a warehouse written by any released version can be read in full and written further.

#include "support/fixture.h"

#include "io/storage/local/store.h"
#include "io/storage/path.h"
#include "io/storage/routed_store.h"
#include "support/workspace.h"
#include "tarn/pipeline.h"

namespace tarn::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFlows = R"(
CREATE STREAMING TABLE raw
AS FROM STREAM('landing/*.jsonl') WITH ('on_error' = 'quarantine', 'strict' = true,
  'schema' = 'id INT, lsn INT, op STRING, name STRING, city STRING');
CREATE FLOW now AS AUTO CDC INTO latest FROM STREAM(raw) KEYS (id) SEQUENCE BY lsn
IGNORE NULL UPDATES APPLY AS DELETE WHEN op = 'd' COLUMNS id, name, city;
CREATE FLOW past AS AUTO CDC INTO history FROM STREAM(raw) KEYS (id) SEQUENCE BY lsn
APPLY AS DELETE WHEN op = 'd' COLUMNS id, city STORED AS SCD TYPE 2;
CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n FROM latest;)";

constexpr const char* kTables = R"(
INSERT INTO typed SELECT range, range % 2, range / 4, DATE '2026-03-01', {'tags': ['a', 'b']},
  parse_json('{"n": ' || range || '}') FROM range(40);
DELETE FROM typed WHERE id > 2;
ALTER TABLE typed RENAME COLUMN price TO cost;
ANALYZE typed;
CREATE VIEW named AS SELECT name FROM latest;)";

// A price gains digits, a column comes with a default, and the file ends within a change of key.
constexpr std::array kChangeLog = {
    R"({"schema": {"fields": [{"field": "after", "fields": [{"field": "price", "type": "int32"}]}]}, "payload": {"op": "r", "after": {"id": 1, "price": 5, "doc": "large"}, "source": {"table": "t", "lsn": 1, "snapshot": "last"}}})",
    R"({"schema": {"fields": [{"field": "after", "fields": [{"field": "n", "type": "int32", "default": 11}, {"field": "price", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "1"}}]}]}, "payload": {"op": "c", "after": {"id": 2, "price": "GQ==", "doc": "b", "n": 0}, "source": {"table": "t", "lsn": 5}}}
{"op": "d", "before": {"id": 1}, "source": {"table": "t", "lsn": 6}})",
    R"({"op": "c", "after": {"id": 3, "price": 5, "doc": "__debezium_unavailable_value"}, "source": {"table": "t", "lsn": 6}}
{"op": "u", "after": {"id": 2, "price": 0}, "source": {"table": "t", "lsn": 4}})"};

std::string ApplyChangeLog(size_t file) {
  return Format(
      "AUTO CDC INTO replica FROM '{}/log/{}.json' WITH ('format' = 'debezium') KEYS (id);",
      kFixtureRoot, file);
}

using Store = std::shared_ptr<storage::ObjectStore>;

// The local disk, plus a fixture's pipelines and their input at the original paths. The fixture's
// tables are not served at those paths.
class FixtureOverDisk final : public storage::RoutedStore {
 public:
  explicit FixtureOverDisk(const std::string& version) : fixture_(LoadFixture(version)) {
    for (const char* format : kFormats) {
      for (const storage::FileStatus& file :
           fixture_->ListFiles(Format("{}/{}", kFixtureRoot, format)))
        fixture_->Remove(file.path);
    }
  }

 private:
  ObjectStore& StoreForRead(const std::string& path) override {
    return storage::Beneath(path, kFixtureRoot) ? *fixture_ : *disk_;
  }

  const Store fixture_;
  const Store disk_ = storage::MakeLocalStore();
};

void RunFlows(const Store& store, const std::string& name) {
  const Database database({.store = store});
  for (const FlowReport& report :
       Pipeline(database, {Format("{}/{}.sql", kFixtureRoot, name)}).Run()) {
    EXPECT_FALSE(report.error) << report.error->what();
  }
}

constexpr const char* kStreamOfFew = "CREATE STREAMING TABLE in_iceberg.few AS FROM STREAM('few')";

void PutOneOfFew(MemoryStore& store, int id) {
  store.Put(Format("{}/few/{}.csv", kFixtureRoot, id), Format("id\n{}\n", id), kFixtureTimeMs);
}

// Leaves a flow that has forgotten a hundred files, and has passed one that gave it no rows.
void WriteFew(const std::shared_ptr<MemoryStore>& store) {
  store->Put(Format("{}/few.sql", kFixtureRoot), Format("{} WHERE id > 0", kStreamOfFew),
             kFixtureTimeMs);
  for (int id = 1; id <= 100; ++id) PutOneOfFew(*store, id);
  RunFlows(store, "few");
  for (int id = 1; id <= 100; ++id) store->Remove(Format("{}/few/{}.csv", kFixtureRoot, id));
  for (const int id : {101, 0}) {
    PutOneOfFew(*store, id);
    RunFlows(store, "few");
  }
}

void CheckFew(Workspace& workspace, const Store& store) {
  // fixtures before 0.3 lack this table
  if (workspace.Rows("SHOW TABLES IN in_iceberg LIKE 'few'").empty()) return;
  store->Replace(Format("{}/few.sql", kFixtureRoot), kStreamOfFew);
  for (const int id : {7, 102}) PutOneOfFew(dynamic_cast<MemoryStore&>(*store), id);
  RunFlows(store, "few");
  EXPECT_EQ(workspace.Value("SELECT count(*), min(id), max(id) FROM in_iceberg.few"),
            "102 | 1 | 102");
}

void Write(Workspace& workspace, const std::shared_ptr<MemoryStore>& store) {
  const auto put = [&](const std::string& name, const std::string& text) {
    store->Put(Format("{}/{}", kFixtureRoot, name), text, kFixtureTimeMs);
  };
  put("landing/1.jsonl", R"({"id": 1, "lsn": 1, "name": "Ada", "city": "Lagos"}
{"id": 1, "lsn": 5, "city": "Porto"}
{"id": 2, "lsn": 6, "op": "d"}
{"id": 3, "lsn": 2, "name": "Cy", "city": "Lima"}
torn
)");
  put("notes/1.csv", "id\n7\n");
  for (size_t i = 0; i < kChangeLog.size(); ++i) put(Format("log/{}.json", i), kChangeLog[i]);
  for (const std::string format : kFormats) {
    put(format + ".sql",
        Format("USE in_{0}; SET default_table_format = '{0}';{1}", format, kFlows));
    workspace.RunScript(
        Format("CREATE NAMESPACE in_{0} LOCATION '{1}/{0}'; USE in_{0};"
               "CREATE TABLE typed (id INT, p INT, price DECIMAL(9, 2), day DATE, s STRUCT<tags: "
               "ARRAY<STRING>>, v VARIANT) USING {0} PARTITIONED BY (p) {2}",
               format, kFixtureRoot,
               format == "delta"
                   ? "TBLPROPERTIES ('delta.columnMapping.mode' = 'name', "
                     "'delta.enableChangeDataFeed' = 'true', 'delta.enableRowTracking' = 'true')"
                   : ""));
    RunFlows(store, format);
    workspace.RunScript(kTables);
    workspace.RunScript(Format("SET default_table_format = '{}';{}{}RESET default_table_format",
                               format, ApplyChangeLog(0), ApplyChangeLog(1)));
    workspace.RunScript(
        "CREATE TABLE vacuumed AS SELECT 1 AS n; INSERT OVERWRITE vacuumed VALUES (2); "
        "VACUUM vacuumed RETAIN 0 HOURS");
  }
  workspace.RunScript(Format(
      "CREATE TABLE in_iceberg.old TBLPROPERTIES ('format-version' = '2') AS FROM range(3);"
      "ALTER TABLE in_iceberg.old CREATE TAG whole; DELETE FROM in_iceberg.old WHERE range = 1;"
      "CREATE TABLE in_delta.notes (id INT, n INT DEFAULT '1') USING csv LOCATION '{}/notes'",
      kFixtureRoot));
  WriteFew(store);
}

void CheckWhole(Workspace& workspace, const std::string& format) {
  workspace.Run("USE in_" + format);
  EXPECT_EQ(workspace.Rows("SELECT id, p, cost, day, s.tags[2], variant_get(v, '$.n', 'int') FROM "
                           "typed ORDER BY id"),
            (Lines{"0 | 0 | 0.00 | 2026-03-01 | b | 0", "1 | 1 | 0.25 | 2026-03-01 | b | 1",
                   "2 | 0 | 0.50 | 2026-03-01 | b | 2"}));
  EXPECT_EQ(workspace.Value("SELECT count(price) FROM typed VERSION AS OF 1"), "40");
  EXPECT_EQ(workspace.Value("SELECT count(*) FROM CHANGES(typed, 2, 2)"), "37");
  EXPECT_THAT(workspace.Rows("SHOW COLUMN STATS typed"),
              testing::Contains(testing::ContainsRegex("^p .* 2 ")));
  EXPECT_EQ(workspace.Rows("FROM latest ORDER BY id"), (Lines{"1 | Ada | Porto", "3 | Cy | Lima"}));
  EXPECT_EQ(workspace.Rows("FROM named ORDER BY name"), (Lines{"Ada", "Cy"}));
  EXPECT_EQ(workspace.Rows("SELECT line, raw FROM raw_quarantine"), Lines{"5 | torn"});
  EXPECT_EQ(workspace.Value("FROM total"), "2");
  // the 0.1 fixture lacks this table
  if (workspace.Rows("SHOW TABLES LIKE 'vacuumed'").empty()) return;
  EXPECT_EQ(workspace.Rows("FROM CHANGES(vacuumed)"), Lines{"2"});
}

// Each late event needs stored CDC state: a version map, a tombstone or the event log.
void CheckCarriesOn(Workspace& workspace, const Store& store) {
  store->Replace(Format("{}/landing/2.jsonl", kFixtureRoot),
                 R"({"id": 1, "lsn": 3, "name": "Ada O.", "city": "Abuja"}
{"id": 2, "lsn": 4, "name": "Ben", "city": "Osaka"}
{"id": 3, "lsn": 7, "op": "d"}
)");
  for (const std::string format : kFormats) {
    RunFlows(store, format);
    workspace.RunScript(
        Format("USE in_{}; UPDATE typed SET cost = 9 WHERE id = 1; OPTIMIZE typed;"
               "VACUUM typed RETAIN 0 HOURS; VACUUM history RETAIN 0 HOURS",
               format));
    EXPECT_EQ(workspace.Value("SELECT count(*), sum(cost) FROM typed"), "3 | 9.50");
    EXPECT_EQ(workspace.Value(
                  "SELECT count(*), (SELECT count(*) FROM raw_quarantine), (FROM total) FROM raw"),
              "7 | 1 | 1");
    EXPECT_EQ(workspace.Rows("FROM latest"), Lines{"1 | Ada O. | Porto"});
    // A released version's view has been computed in full once, and is incremental from then on.
    workspace.Run("INSERT INTO latest VALUES (9, 'Di', 'Oslo')");
    RunFlows(store, format);
    EXPECT_EQ(workspace.Value(R"(SELECT refresh, (FROM total) FROM tarn_flow_runs()
                                 WHERE flow = 'total' ORDER BY started_at DESC)"),
              "merge | 2");
    EXPECT_EQ(workspace.Rows("FROM history ORDER BY id, __START_AT"),
              (Lines{"1 | Lagos | 1 | 3", "1 | Abuja | 3 | 5", "1 | Porto | 5 | NULL",
                     "2 | Osaka | 4 | 6", "3 | Lima | 2 | 7"}));
    // the 0.1 fixture lacks this table
    if (workspace.Rows("SHOW TABLES LIKE 'replica'").empty()) continue;
    workspace.RunScript("VACUUM replica RETAIN 0 HOURS;" + ApplyChangeLog(2));
    EXPECT_EQ(workspace.Rows("SELECT id, price, doc, n FROM replica ORDER BY id"),
              (Lines{"2 | 2.5 | b | 0", "3 | 5.0 | large | 11"}));
  }
}

void Check(Workspace& workspace, const Store& store) {
  for (const char* format : kFormats) CheckWhole(workspace, format);
  EXPECT_EQ(workspace.Value("SELECT sum(range), (SELECT sum(range) FROM in_iceberg.old.tag_whole) "
                            "FROM in_iceberg.old"),
            "2 | 3");
  EXPECT_EQ(workspace.Value("FROM in_delta.notes"), "7 | 1");
  CheckCarriesOn(workspace, store);
  CheckFew(workspace, store);
}

constexpr std::array kVersions = {"0.1", "0.2", "0.3"};

TEST(Fixture, EachReleasedVersionsWarehouseCarriesOn) {
  for (const std::string version : kVersions) {
    const auto store = LoadFixture(version);
    Workspace workspace({.store = store});
    fs::create_directory("warehouse");
    fs::copy(FixtureFolder(version) / "warehouse", "warehouse");
    // Catalogs after 0.1 record their location, and so notice the copy.
    if (version != "0.1") workspace.Run("RELOCATE WAREHOUSE");
    Check(workspace, store);
  }
}

// The copy has the catalog beside the tables, as in a warehouse whose folder was kFixtureRoot.
TEST(Fixture, ACopyOfTheFirstCarriesOnToo) {
  const auto store = std::make_shared<FixtureOverDisk>("0.1");
  Workspace workspace({.store = store});
  for (const char* part : {"files", "warehouse"})
    fs::copy(FixtureFolder("0.1") / part, "warehouse", fs::copy_options::recursive);
  for (const char* format : kFormats) CheckWhole(workspace, format);
  EXPECT_THAT(ErrorOf([&] { workspace.Run("DELETE FROM typed"); }),
              testing::EndsWith("RELOCATE WAREHOUSE"));
  workspace.Run("RELOCATE WAREHOUSE");
  Check(workspace, store);
}

// Saves the warehouse as a fixture, if TARN_NEW_FIXTURE gives a name for which `is_mine` is true.
void SaveIfAsked(MemoryStore& store, const std::function<bool(const std::string&)>& is_mine) {
  const char* name = std::getenv("TARN_NEW_FIXTURE");
  if (name == nullptr || !is_mine(name)) return;
  const fs::path folder = FixtureFolder(name);
  ASSERT_TRUE(fs::create_directories(folder)) << "A fixture is never written again";
  fs::copy("warehouse", folder / "warehouse");
  for (const storage::FileStatus& file : store.ListFiles(kFixtureRoot))
    WriteFile(folder / "files" / fs::path(file.path).lexically_relative(kFixtureRoot),
              store.ReadWhole(file.path));
}

TEST(Fixture, ThisVersionsDoesToo) {
  const auto store = std::make_shared<MemoryStore>();
  Workspace workspace({.store = store});
  Write(workspace, store);
  workspace.Reopen();
  SaveIfAsked(*store, [](const std::string& name) { return !name.starts_with("views"); });
  Check(workspace, store);
}

// These views have each kind of key, and totals.
constexpr std::array kViewQueries = {"FROM t WHERE n > 0",
                                     "SELECT s, sum(n), count(*) FROM t GROUP BY s",
                                     "SELECT max(s) FROM t GROUP BY n, n / 2"};

// A release that plans a view otherwise may compute it in full once.
void CheckViewsCarryOn(Workspace& workspace) {
  for (const char* format : kFormats) {
    for (const int n : {1, 2}) {
      workspace.RunScript(Format("USE in_{}; UPDATE t SET n = 3, s = 'b' WHERE n = {}", format, n));
      for (size_t i = 0; i < kViewQueries.size(); ++i) {
        EXPECT_THAT(workspace.Run(Format("REFRESH MATERIALIZED VIEW v{}", i)).summary(),
                    testing::HasSubstr(n == 1 ? "Refreshed" : "incrementally"));
        EXPECT_EQ(workspace.Rows(Format("FROM v{} ORDER BY ALL", i)),
                  workspace.Rows(Format("FROM ({}) ORDER BY ALL", kViewQueries[i])));
      }
    }
  }
}

TEST(Fixture, ThisVersionsIncrementalViewsCarryOn) {
  const auto store = std::make_shared<MemoryStore>();
  Workspace workspace({.store = store});
  // A view records the current folder, which must not be one of this machine's.
  workspace.session();
  const fs::path folder = fs::current_path();
  fs::current_path("/");
  for (const char* format : kFormats) {
    workspace.RunScript(Format(R"(CREATE NAMESPACE in_{0} LOCATION '{1}/{0}'; USE in_{0};
        SET default_table_format = '{0}'; SET TimeZone = 'UTC';
        CREATE TABLE t AS FROM (VALUES (1, 'a'), (2, 'a'), (3, 'b'), (NULL, NULL)) v(n, s))",
                               format, kFixtureRoot));
    for (size_t i = 0; i < kViewQueries.size(); ++i)
      workspace.Run(Format("CREATE MATERIALIZED VIEW v{} AS {}", i, kViewQueries[i]));
  }
  fs::current_path(folder);
  workspace.Reopen();
  SaveIfAsked(*store, [](const std::string& name) { return name.starts_with("views"); });
  CheckViewsCarryOn(workspace);
}

TEST(Fixture, StoredIncrementalViewsCarryOn) {
  Workspace workspace({.store = LoadFixture("views-1")});
  fs::create_directory("warehouse");
  fs::copy(FixtureFolder("views-1") / "warehouse", "warehouse");
  workspace.Run("RELOCATE WAREHOUSE");
  CheckViewsCarryOn(workspace);
}

}  // namespace
}  // namespace tarn::test
