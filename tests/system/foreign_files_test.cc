// Tests the kinds of file that other engines add to an Iceberg table, and that Tarn never writes.

#include "base/ids.h"
#include "catalog/sqlite/connection.h"
#include "encoding/avro/container.h"
#include "format/iceberg/iceberg_table.h"
#include "format/iceberg/manifests/avro_fields.h"
#include "format/iceberg/manifests/manifest_writer.h"
#include "format/iceberg/metadata/metadata_edits.h"
#include "io/storage/local/store.h"
#include "io/storage/path.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using table::Content;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class ForeignFiles : public testing::Test {
 protected:
  void Run(const std::string& sql) { workspace_.RunScript(sql); }
  Lines Ids(const std::string& rest = "") {
    return workspace_.Rows(Format("SELECT id FROM t {} ORDER BY id", rest));
  }

  void Create(const std::string& definition) {
    Run(Format("CREATE TABLE t {} TBLPROPERTIES ('format-version' = '2')", definition));
  }

  iceberg::ManifestEntry Parquet(const std::string& query, const std::string& field_ids,
                                 Content content) {
    const std::string path = std::filesystem::absolute(RandomUuid() + ".parquet");
    Run(Format("COPY ({}) TO '{}' {}", query, path,
               field_ids.empty() ? "" : Format("(FIELD_IDS {{{}}})", field_ids)));
    const int rows = std::stoi(workspace_.Value(Format("SELECT count(*) FROM '{}'", path)));
    return {.content = content, .path = path, .format = "parquet", .record_count = rows};
  }

  void DeleteByEquality(const std::string& query, const std::string& field_ids,
                        std::vector<int64_t> keys, table::Partition partition = {}) {
    iceberg::ManifestEntry entry = Parquet(query, field_ids, Content::kEqualityDeletes);
    entry.equality_ids = std::move(keys);
    entry.partition = std::move(partition);
    Commit(entry);
  }

  // Commits a snapshot of t that adds `entry`. An entry with no partition uses the first spec.
  void Commit(const iceberg::ManifestEntry& entry) {
    const auto store = storage::MakeLocalStore();
    catalog::Sqlite catalog("warehouse/catalog.db");
    const iceberg::TableMetadata base = iceberg::ReadMetadata(
        *store, catalog.Query("SELECT metadata_location FROM iceberg_tables").at(0).at(0));
    const int64_t id = base.last_sequence_number + 1;
    table::PendingFiles files(*store);
    auto manifests = iceberg::WriteManifests(
        base, base.specs.at(entry.partition.empty() ? 0 : base.spec_id), {entry}, id, files);
    manifests[0].sequence_number = manifests[0].min_sequence_number = id;
    const iceberg::SnapshotReader reader({store}, base, {});
    std::ranges::copy(reader.Manifests(base.FindVersion(base.current_id.value_or(0))),
                      std::back_inserter(manifests));
    const std::string stem = Format("{}/metadata/{}", base.location, RandomUuid());
    files.Write(stem + ".avro", iceberg::SerializeManifestList(manifests, 2, {}));
    Json document = iceberg::AlteredDocument(base, {});
    Json snapshot = {{"snapshot-id", id},
                     {"sequence-number", id},
                     {"manifest-list", stem + ".avro"},
                     {"timestamp-ms", document["last-updated-ms"]}};
    if (base.current_id) snapshot["parent-snapshot-id"] = *base.current_id;
    iceberg::AddSnapshot(document, snapshot, table::kMainBranch);
    files.Write(stem + ".metadata.json", document.dump());
    files.Keep();
    catalog.Query("UPDATE iceberg_tables SET metadata_location = ?", {stem + ".metadata.json"});
  }

  Workspace workspace_;
};

TEST_F(ForeignFiles, EqualityDeletesRemoveOlderRowsFromCountsScansAndFeeds) {
  Create("(id INT, v STRING)");
  Run("INSERT INTO t SELECT range, 'v' || range FROM range(6)");
  DeleteByEquality("SELECT unnest([1, 4, 99]) AS id", "id: 1", {1});
  EXPECT_EQ(workspace_.Value("SELECT count(*) FROM t"), "4");
  EXPECT_EQ(workspace_.Rows("SELECT v FROM t"), (Lines{"v0", "v2", "v3", "v5"}));
  EXPECT_EQ(workspace_.Rows("SELECT id, _change_type FROM CHANGES(t, 2)"),
            (Lines{"1 | DELETE", "4 | DELETE"}));
  Run("INSERT INTO t VALUES (4, 'again'); UPDATE t SET v = 'x' WHERE id < 3");
  EXPECT_EQ(Ids(), (Lines{"0", "2", "3", "4", "5"}));
  Run("OPTIMIZE t");
  EXPECT_EQ(workspace_.Rows("SELECT content, record_count FROM t.files"), Lines{"0 | 5"});
}

TEST_F(ForeignFiles, EqualityDeletesSpillPastTheMemoryLimit) {
  const char* key = "md5(range::STRING) || md5(range::STRING) AS id";
  Create("(id STRING, n BIGINT)");
  Run(Format("INSERT INTO t SELECT {}, range FROM range(0, 1000000, 10)", key));
  DeleteByEquality(Format("SELECT {} FROM range(0, 1000000) WHERE range % 30 > 0", key), "id: 1",
                   {1});
  // Of these rows, only a delete that comes later removes any.
  Run(Format("INSERT INTO t SELECT {}, -range FROM range(1, 5)", key));
  DeleteByEquality(Format("SELECT {} FROM range(2, 4)", key), "id: 1", {1});
  Run("SET threads = 1; SET memory_limit = '64MB'");
  EXPECT_EQ(workspace_.Value("SELECT count(*), count_if(n % 30 = 0), sum(least(n, 0)) FROM t"),
            "33336 | 33334 | -5");
}

TEST_F(ForeignFiles, APositionDeleteMayNameItsFileWithAHost) {
  Create("(id INT)");
  Run("INSERT INTO t VALUES (1), (2)");
  Commit(
      Parquet("SELECT replace(_file, 'file://', 'hdfs://host:8020') AS file_path, _pos AS pos "
              "FROM t WHERE id = 1",
              "file_path: 2147483546, pos: 2147483545", Content::kPositionDeletes));
  EXPECT_EQ(Ids(), Lines{"2"});
  const std::string metadata = catalog::Sqlite("warehouse/catalog.db")
                                   .Query("SELECT metadata_location FROM iceberg_tables")[0][0];
  std::filesystem::rename("warehouse/default/t", "moved");
  EXPECT_EQ(workspace_.Rows(Format("FROM 'moved/metadata/{}'", storage::FileName(metadata))),
            Lines{"2"});
}

TEST_F(ForeignFiles, ErasureLeavesNoPartitionOfAFileThatEqualityDeletesEmptied) {
  Create("(id INT, p STRING) PARTITIONED BY (p)");
  Run("INSERT INTO t VALUES (1, 'secret'), (2, 'kept')");
  DeleteByEquality("SELECT 1 AS id", "id: 1", {1}, {std::string("secret")});
  Run("REORG t APPLY (PURGE); VACUUM t RETAIN 0 HOURS");
  EXPECT_EQ(workspace_.Rows("SELECT DISTINCT data_file.partition.p FROM "
                            "'warehouse/default/t/metadata/*-m0.avro'"),
            Lines{"kept"});
}

TEST_F(ForeignFiles, TheNameMappingFollowsTheColumnsAndNeverMovesAFilesValues) {
  Run(R"(CREATE TABLE t (id INT, s STRUCT<a: INT>) TBLPROPERTIES ('format-version' = '2',
    'schema.name-mapping.default' = '[{"field-id": 1, "names": ["id"]},
      {"field-id": 2, "names": ["s"], "fields": [{"field-id": 3, "names": ["a"]}]}]'))");
  Commit(Parquet("SELECT 1 AS id, {a: 1} AS s", "", Content::kData));
  Run("ALTER TABLE t ADD COLUMNS (l ARRAY<INT>, s.b INT); ALTER TABLE t RENAME COLUMN id TO n");
  Commit(Parquet("SELECT 2 AS n, {a: 2, b: 2} AS s, [2] AS l", "", Content::kData));
  const Lines rows = {"1 | NULL | NULL", "2 | 2 | [2]"};
  EXPECT_EQ(workspace_.Rows("SELECT n, s.b, l FROM t ORDER BY n"), rows);

  EXPECT_THAT(ErrorOf([&] { Run("ALTER TABLE t ADD COLUMN id INT"); }),
              AllOf(StartsWith("[55000]"), HasSubstr("REORG")));
  Run("REORG t APPLY (PURGE)");
  EXPECT_THAT(ErrorOf([&] { Run("ALTER TABLE t ADD COLUMN id INT"); }), HasSubstr("VACUUM"));
  Run("VACUUM t RETAIN 0 HOURS; ALTER TABLE t ADD COLUMN id INT");
  EXPECT_EQ(workspace_.Rows("SELECT n, s.b, l FROM t WHERE id IS NULL ORDER BY n"), rows);
  EXPECT_THAT(
      workspace_.Value("SHOW TBLPROPERTIES t ('schema.name-mapping.default')"),
      AllOf(HasSubstr(R"({"field-id":1,"names":["n"]})"), HasSubstr(R"("names":["id"]}])")));
}

TEST_F(ForeignFiles, AnEmptyHintIsNoHintAndTwoNewestFilesAreRefused) {
  Run("CREATE TABLE t AS SELECT 1 AS id");
  WriteFile("warehouse/default/t/metadata/version-hint.text", "");
  EXPECT_EQ(workspace_.Rows("FROM 'warehouse/default/t'"), Lines{"1"});
  WriteFile("warehouse/default/t/metadata/00000-loser.metadata.json", "{}");
  EXPECT_THAT(ErrorOf([&] { Run("FROM 'warehouse/default/t'"); }),
              AllOf(StartsWith("[55000]"), HasSubstr("00000-loser")));
}

// BigQuery lets every field be null, and gives no ids to the keys and values of its maps.
TEST(BigQueryManifest, IsRead) {
  const auto optional = [](const Json& type) { return Json::array({"null", type}); };
  const auto field = [&](const char* name, const Json& type, std::optional<int> id = {}) {
    Json json = {{"name", name}, {"type", optional(type)}};
    if (id) json["field-id"] = *id;
    return json;
  };
  const Json pair = iceberg::RecordType("pair", {field("key", "int"), field("value", "bytes")});
  const Json file = iceberg::RecordType(
      "file", {field("lower_bounds", {{"type", "array"}, {"items", optional(pair)}}, 125),
               field("file_path", "string", 100)});
  const Json schema =
      iceberg::RecordType("entry", std::vector<Json>(1, field("data_file", file, 2)));
  const std::string bytes =
      avro::WriteContainer(schema.dump(), {}, 1, [](size_t, avro::AvroEncoder& out) {
        out.Present(true);
        out.Present(true);
        out.Items(std::array{0, 7, 8}, [&](int key) {
          if (!out.Present(key > 0)) return;
          out.OptionalLong(key);
          out.OptionalBytes(key == 7 ? std::optional<std::string>("low") : std::nullopt);
        });
        out.OptionalBytes("a.parquet");
      });
  const auto entries =
      iceberg::ParseManifest(bytes, {.spec = std::make_shared<table::PartitionSpec>()});
  EXPECT_EQ(entries.at(0).path, "a.parquet");
  EXPECT_EQ(entries.at(0).lower_bounds, (iceberg::ByFieldId<std::string>{{7, "low"}}));
}

TEST_F(ForeignFiles, AnEqualityDeleteMatchesNullsAndOutlivesItsColumn) {
  Create("(id INT, v STRING, s STRUCT<k: INT, other: INT>)");
  Run("INSERT INTO t VALUES (1, NULL, (1, 0)), (2, 'b', (2, 0)), (3, 'c', NULL), (4, 'd', (4, 0))");
  DeleteByEquality("SELECT 1 AS id, NULL::STRING AS v", "id: 1, v: 2", {1, 2});
  EXPECT_EQ(Ids("WHERE v IS NULL"), Lines{});
  DeleteByEquality("SELECT {k: unnest([2, NULL])} AS s", "s: {__duckdb_field_id: 3, k: 4}", {4});
  Run("ALTER TABLE t DROP COLUMNS v, s; ALTER TABLE t ALTER COLUMN id TYPE BIGINT");
  EXPECT_EQ(Ids(), Lines{"4"});
}

TEST_F(ForeignFiles, AnEqualityDeleteKeepsToItsPartitionUnlessItHasNone) {
  Create("(id INT, p INT)");
  Run("ALTER TABLE t ADD PARTITION FIELD p; INSERT INTO t VALUES (1, 1), (1, 2), (2, 1), (2, 2)");
  DeleteByEquality("SELECT 1 AS id", "id: 1", {1}, {Int128{2}});
  DeleteByEquality("SELECT 2 AS id", "id: 1", {1});
  EXPECT_EQ(workspace_.Rows("FROM t"), Lines{"1 | 1"});
}

TEST_F(ForeignFiles, PositionDeletesForSeveralFilesGiveWayToAVectorThatHoldsThem) {
  Create("(id INT)");
  Run("INSERT INTO t VALUES (1), (2), (3), (4); INSERT INTO t VALUES (5), (6)");
  Commit(Parquet("SELECT _file AS file_path, _pos AS pos FROM t WHERE id IN (1, 6) ORDER BY ALL",
                 "file_path: 2147483546, pos: 2147483545", Content::kPositionDeletes));
  Run("DELETE FROM t WHERE id = 2; ALTER TABLE t SET TBLPROPERTIES ('format-version' = '3'); "
      "DELETE FROM t WHERE id = 3");
  EXPECT_EQ(Ids(), (Lines{"4", "5"}));
  EXPECT_EQ(
      workspace_.Rows("SELECT file_format, record_count FROM t.files WHERE content = 1 ORDER BY 1"),
      (Lines{"PARQUET | 2", "PUFFIN | 3"}));
}

TEST_F(ForeignFiles, NanSurvivesFiltersThoughTheBoundsLeaveItOut) {
  Create("(id INT, d DOUBLE)");
  iceberg::ManifestEntry entry = Parquet(
      "FROM (VALUES (1, 1.0::DOUBLE), (2, 'nan'::DOUBLE)) v(id, d)", "id: 1, d: 2", Content::kData);
  entry.lower_bounds = entry.upper_bounds = {{2, std::string("\0\0\0\0\0\0\xF0\x3F", 8)}};
  Commit(entry);
  EXPECT_EQ(Ids("WHERE isnan(d)"), Lines{"2"});
  EXPECT_EQ(Ids("WHERE d > 5"), Lines{"2"});
}

TEST_F(ForeignFiles, AvroInSparksLegacyCalendarIsRebased) {
  Create("(id DATE)");
  const char* schema = R"({"type": "record", "name": "r", "fields": [
    {"name": "id", "field-id": 1, "type": {"type": "int", "logicalType": "date"}}]})";
  WriteFile("rows.avro",
            avro::WriteContainer(schema, {{"org.apache.spark.version", "2.4.8"}}, 1,
                                 [](size_t, avro::AvroEncoder& out) { out.Long(-719'164); }));
  Commit({.path = std::filesystem::absolute("rows.avro"), .format = "AVRO", .record_count = 1});
  EXPECT_EQ(Ids("WHERE id = '0001-01-01'"), Lines{"0001-01-01"});
}

TEST_F(ForeignFiles, AvroRowsAreFilteredDeletedAndCompactedLikeAnyOthers) {
  Create("(id BIGINT, m MAP<STRING, ARRAY<INT>>, price DECIMAL(9, 2), added STRING)");
  const char* schema = R"({"type": "record", "name": "r", "fields": [
    {"name": "old_name", "type": "int", "field-id": 1},
    {"name": "dropped", "type": "string", "field-id": 50},
    {"name": "m", "field-id": 2, "type": ["null", {"type": "map", "key-id": 5, "value-id": 6,
      "values": {"type": "array", "items": "int", "element-id": 7}}]},
    {"name": "price", "field-id": 3, "type": {"type": "fixed", "name": "d", "size": 2,
      "logicalType": "decimal", "precision": 4, "scale": 2}}]})";
  WriteFile("rows.avro",
            avro::WriteContainer(schema, {}, 5000, [](size_t row, avro::AvroEncoder& out) {
              const auto id = static_cast<int64_t>(row);
              out.Long(id);
              out.Bytes("unused");
              if (out.Present(row % 2 == 0)) {
                out.Items(Lines{"k"}, [&](const std::string& key) {
                  out.Bytes(key);
                  out.Items(std::vector{id, -id}, [&](int64_t item) { out.Long(item); });
                });
              }
              out.Fixed("\xFB\x1E");
            }));
  Commit({.path = std::filesystem::absolute("rows.avro"), .format = "AVRO", .record_count = 5000});
  Run("DELETE FROM t WHERE id = 4097");
  for (const char* then : {"OPTIMIZE t", "VACUUM t RETAIN 0 HOURS"}) {
    EXPECT_EQ(
        workspace_.Rows("FROM t WHERE id BETWEEN 4095 AND 4098 AND added IS NULL AND price < 0"),
        (Lines{"4095 | NULL | -12.50 | NULL", "4096 | {k=[4096, -4096]} | -12.50 | NULL",
               "4098 | {k=[4098, -4098]} | -12.50 | NULL"}));
    EXPECT_EQ(workspace_.Value("SELECT count(*) FROM t"), "4999");
    Run(then);
  }
  EXPECT_TRUE(std::filesystem::exists("rows.avro"));  // it lies outside the table's folder
  Commit({.path = std::filesystem::absolute("rows.avro"), .format = "AVRO", .record_count = 5001});
  EXPECT_THAT(ErrorOf([&] { Ids(); }), AllOf(StartsWith("[XX001]"), HasSubstr("rows.avro")));
}

TEST_F(ForeignFiles, OrcIsRefusedByName) {
  Create("(id INT)");
  Commit({.path = "rows.orc", .format = "ORC", .record_count = 1});
  EXPECT_THAT(ErrorOf([&] { Ids(); }), AllOf(StartsWith("[0A000]"), HasSubstr("ORC format")));
}

}  // namespace
}  // namespace tarn::test
