// Tests reading tables and variants that other systems wrote.

#include <random>

#include "base/json.h"
#include "base/text.h"
#include "support/corpus.h"
#include "support/feed_check.h"
#include "support/variants.h"

namespace tarn::test {
namespace {

bool NeedsWhatWeLack(const Json& test) {
  return std::ranges::count(test["features"], Json("orc_data_files")) > 0;
}

// `actual` has each variant as its two parts, and a map as an object.
void ExpectSame(const Json& actual, const Json& expected) {
  if (actual.is_null() || !expected.is_structured()) {
    EXPECT_EQ(actual, expected);
  } else if (expected.contains("$variant")) {
    EXPECT_EQ(Typed(variant::Variant::FromJoined(JoinedParts(actual))).dump(),
              nlohmann::json(expected["$variant"]).dump());
  } else if (expected.contains("$variant_json")) {
    EXPECT_EQ(nlohmann::json::parse(JsonOf(JoinedParts(actual))),
              nlohmann::json(expected["$variant_json"]));
  } else {
    ASSERT_EQ(actual.size(), expected.size());
    for (const auto& [key, part] : expected.items()) {
      if (expected.is_object())
        ExpectSame(actual.at(key), part);
      else if (actual.is_array())
        ExpectSame(actual.at(std::stoul(key)), part);
      else
        ExpectSame(actual.at(part[0].get<std::string>()), part[1]);
    }
  }
}

class TableCorpus : public Corpus {
 protected:
  std::string Relocation(const Json& test) const {
    Lines moves;
    for (const auto& [from, to] : test["relocate"].items())
      moves.push_back(Quoted(from) + ": " + Path(to));
    return Format("'relocate' = MAP {{{}}}", Join(moves, ", "));
  }

  std::string Query(const Json& test) const {
    Lines columns;
    for (const Json& name : ArrayMember(test, "columns")) columns.push_back(name.dump());
    const std::string version =
        test.contains("version") ? "VERSION AS OF " + test["version"].dump() : "";
    if (test["kind"] == "shredded_variant") return Format("FROM {}", Path(test["path"]));
    if (test["kind"] == "variant") {
      const auto bytes = [&](const char* part) {
        return ToHex(ReadFile(root_ / test[part].get<std::string>()));
      };
      return Format("SELECT {{metadata: unhex('{}'), value: unhex('{}')}}::VARIANT AS variant",
                    bytes("metadata"), bytes("path"));
    }
    if (test["kind"] == "delta") return Format("FROM {} {}", Path(test["path"]), version);
    if (test["kind"] == "delta_changes") {
      return Format("SELECT *, _change_type, _commit_version FROM CHANGES({}, {}, {})",
                    Path(test["path"]), test["start"].dump(), test["end"].dump());
    }
    return Format("SELECT {} FROM {} {} WITH ({})", columns.empty() ? "*" : Join(columns, ", "),
                  Path(test["metadata"]), version, Relocation(test));
  }

  void Compare(const Json& test) {
    const std::string actual = Query(test);
    EXPECT_EQ(workspace_.Value(Format("SELECT count(*) FROM ({})", actual)),
              test.value("rows", Json()).dump());
    if (!test.contains("expected")) return;
    if (test["expected"].get<std::string>().ends_with(".json")) return CompareVariants(test);
    // Other readers put a feed's partition columns last.
    Lines columns = workspace_.Rows(Format("SELECT column_name FROM (DESCRIBE {})", actual));
    for (std::string& name : columns) name = Json(name).dump();
    const std::string expected =
        Format("FROM (SELECT {} FROM read_parquet({}, hive_partitioning = false))",
               test["kind"] == "delta_changes" ? Join(columns, ", ") : "*", Path(test["expected"]));
    EXPECT_EQ(workspace_.Rows(
                  Format("({0} EXCEPT ALL {1}) UNION ALL ({1} EXCEPT ALL {0})", actual, expected)),
              Lines{});
    CompareFiltered(actual, expected);
  }

  void CompareVariants(const Json& test) {
    Json expected = ParseJson(ReadFile(root_ / test["expected"].get<std::string>()));
    for (Json& row : expected) row.erase("upstream_json");
    Json actual = RowsAsStored(workspace_, Query(test));
    // The first column is a key.
    for (Json* rows : {&actual, &expected}) {
      std::sort(rows->begin(), rows->end(),
                [](const Json& a, const Json& b) { return a.front() < b.front(); });
    }
    ExpectSame(actual, expected);
  }

  // Filters on each column's extremes and nulls must give the same rows with pruning as without.
  void CompareFiltered(const std::string& actual, const std::string& expected) {
    for (const std::string& line :
         workspace_.Rows(Format("SELECT column_name FROM (DESCRIBE {}) WHERE NOT "
                                "regexp_matches(column_type, 'STRUCT|MAP|\\[') LIMIT 6",
                                expected))) {
      for (const char* test :
           {"{0} IS NULL", "{0} = getvariable('low')", "{0} > getvariable('low')",
            "{0} < getvariable('high')", "{0} >= getvariable('high')"}) {
        const std::string column = Json(line).dump();
        workspace_.Run(Format("SET VARIABLE low = (SELECT min({}) {})", column, expected));
        workspace_.Run(Format("SET VARIABLE high = (SELECT max({}) {})", column, expected));
        const std::string condition = FormatArgs(test, fmt::make_format_args(column));
        const auto count = [&](const std::string& rows) {
          return workspace_.Value(Format("SELECT count(*) FROM ({}) WHERE {}", rows, condition));
        };
        EXPECT_EQ(count(actual), count(expected)) << condition;
      }
    }
  }

  // The session's time zone must not shift any stored time, except a partition value that has no
  // zone. The expected rows of tables with such values were read in UTC.
  static const char* ZoneFor(const Json& test) {
    const auto id = test["id"].get<std::string>();
    const bool has_local_partitions = id.starts_with("delta-data-reader-partition-values") ||
                                      id.starts_with("delta-kernel-timestamp-");
    return has_local_partitions ? "UTC" : "Asia/Tokyo";
  }

  // Runs the cases of one kind, and returns how many gave rows.
  int RunCases(const std::string& kind) {
    int read = 0;
    for (const Json& test : Cases()) {
      if (test["kind"] != kind) continue;
      SCOPED_TRACE(test["id"].get<std::string>());
      if (kind == "delta") workspace_.Run(Format("SET TimeZone = '{}'", ZoneFor(test)));
      const std::string error = ErrorOf([&] { workspace_.Rows(Query(test)); });
      if (test.contains("error")) {
        EXPECT_THAT(error,
                    testing::AnyOf(testing::StartsWith("[0A000]"), testing::StartsWith("[XX001]"),
                                   testing::StartsWith("[58P01]"),
                                   testing::StartsWith("[22023] Malformed variant")));
      } else if (test.contains("may_refuse") && error != "no error") {
        EXPECT_THAT(error, testing::StartsWith("[22023] Malformed variant"));
      } else if (!NeedsWhatWeLack(test) || !error.starts_with("[0A000]")) {
        EXPECT_EQ(ErrorOf([&] { Compare(test); }), "no error");
        ++read;
      }
    }
    return read;
  }
};

TEST_F(TableCorpus, IcebergTablesGiveTheirRowsOrNameTheFeatureThatWeLack) {
  EXPECT_GE(RunCases("iceberg"), 80);
}

TEST_F(TableCorpus, DeltaTablesGiveTheirRowsOrNameTheFeatureThatWeLack) {
  EXPECT_GE(RunCases("delta"), 90);
}

TEST_F(TableCorpus, DeltaFeedsGiveTheirRows) { EXPECT_EQ(RunCases("delta_changes"), 15); }

TEST_F(TableCorpus, VariantsGiveTheirValuesAndTypes) {
  EXPECT_EQ(RunCases("variant"), 19);
  EXPECT_EQ(RunCases("shredded_variant"), 84);
}

TEST_F(TableCorpus, EachVersionAndItsChangesGiveTheNext) {
  std::map<std::string, Json> tables;  // by path, with the relocations that any version needs
  for (const Json& test : Cases()) {
    const auto kind = test["kind"].get<std::string>();
    if (test.contains("error") || (kind != "iceberg" && !kind.starts_with("delta")) ||
        NeedsWhatWeLack(test))
      continue;
    Json& table = tables[Path(test[kind == "iceberg" ? "metadata" : "path"])];
    if (kind == "iceberg") table["relocate"].update(test["relocate"]);
  }
  int steps = 0;
  for (const auto& [path, table] : tables) {
    // This table's change files are fabricated: its rows never changed.
    if (path.find("cdf-table-update-ops") != path.npos) continue;
    steps += CheckFeeds(workspace_, path, table.is_null() ? "" : Relocation(table));
  }
  EXPECT_GE(steps, 220);
}

std::string Replica(const std::string& table, const std::string& path, const std::string& options) {
  return Format(
      "CREATE FLOW f AS AUTO CDC INTO {} FROM STREAM('{}') WITH ('format' = 'debezium'{}) KEYS "
      "(id) "
      "APPLY AS DELETE WHEN _op = 'd' APPLY AS TRUNCATE WHEN _op = 't' SEQUENCE BY _sequence "
      "COLUMNS TO UPDATE _columns",
      table, path, options);
}

TEST_F(TableCorpus, DebeziumProductsInAnyOrderEndWithTheirLastValues) {
  Lines events = Split(Trim(ReadFile(root_ / "files/debezium/seatunnel_products.jsonl")), '\n');
  ASSERT_EQ(events.size(), 16);
  for (const unsigned seed : {1, 2, 3, 4, 6, 16}) {
    std::ranges::shuffle(events, std::mt19937(seed));
    workspace_.Run("DROP TABLE IF EXISTS products");
    // A single batch needs no schema. A small batch may have no old image to infer types from.
    const std::string image = "STRUCT<id: INT, name: STRING, description: STRING, weight: DOUBLE>";
    const std::string schema =
        seed == 1 ? "" : Format("WITH ('schema' = 'before {0}, after {0}')", image);
    for (unsigned batch = 0; batch < seed; ++batch) {
      std::string lines;
      for (size_t i = batch; i < events.size(); i += seed) lines += events[i] + "\n";
      WriteFile("batch.jsonl", lines);
      workspace_.Run(Format(
          "AUTO CDC INTO products FROM (SELECT unnest(coalesce(after, before)), op, source FROM "
          "'batch.jsonl' {}) KEYS (id) APPLY AS DELETE WHEN op = 'd' SEQUENCE BY (source.file, "
          "source.pos, source.row) COLUMNS * EXCEPT (op, source)",
          schema));
    }
    EXPECT_EQ(
        workspace_.Rows("SELECT id, name, description, round(weight, 3) FROM products ORDER BY id"),
        (Lines{"101 | scooter | Small 2-wheel scooter | 3.14",
               "102 | car battery | 12V car battery | 8.1",
               ("103 | 12-pack drill bits | "
                "12-pack of drill bits with sizes ranging from #40 to #3 | 0.8"),
               "104 | hammer | 12oz carpenter's hammer | 0.75",
               "105 | hammer | 14oz carpenter's hammer | 0.875",
               "106 | hammer | 18oz carpenter hammer | 1.0",
               "107 | rocks | box of assorted rocks | 5.1",
               "108 | jacket | water resistent black wind breaker | 0.1",
               "109 | spare tire | 24 inch spare tire | 22.2",
               "110 | jacket | new water resistent white wind breaker | 0.5"}))
        << "in " << seed << " batches";
  }

  for (size_t i = 0; i < events.size(); ++i) WriteFile(Format("in/{}.json", i), events[i]);
  WriteFile("p.sql", Replica("replica", "in", ", 'max_files' = 3"));
  ASSERT_EQ(RunShell("tarn pipeline run p.sql").status, 0) << ReadFile("err");
  EXPECT_EQ(workspace_.Rows("FROM replica ORDER BY id"),
            workspace_.Rows("FROM products ORDER BY id"));
}

TEST_F(TableCorpus, EachDebeziumCaptureReplicatesAsItsEventsSay) {
  int replicas = 0;
  for (const std::filesystem::path capture : FilesUnder(root_ / "files/debezium")) {
    if (capture.extension() != ".jsonl") continue;
    SCOPED_TRACE(capture);
    const std::string events = Format("'{}' WITH ('format' = 'debezium')", capture.string());
    for (const std::string& source :
         workspace_.Rows("SELECT DISTINCT coalesce(_table, '') FROM " + events)) {
      const std::string table = Format("t{}", replicas++);
      const std::string options = source.empty() ? "" : Format(", 'table' = '{}'", source);
      WriteFile("p.sql", Replica(table, capture, options + ", 'sequence' = 'arrival'"));
      ASSERT_EQ(RunShell("tarn pipeline run p.sql").status, 0) << ReadFile("err");
      // The last event of each key, in the order of the file.
      EXPECT_EQ(
          workspace_.Rows(Format("FROM {} ORDER BY id", table)),
          workspace_.Rows(Format(
              "SELECT * FROM '{}' WITH ('format' = 'debezium', 'sequence' = 'arrival'{}) QUALIFY "
              "_sequence = max(_sequence) OVER (PARTITION BY id) AND _op <> 'd' ORDER BY id",
              capture.string(), options)));
    }
  }
  EXPECT_GE(replicas, 8);
}

}  // namespace
}  // namespace tarn::test
