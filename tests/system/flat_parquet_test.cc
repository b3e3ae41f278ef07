// Tests Tarn's own Parquet encoder, with DuckDB's reader and writer as the judges. Other engines
// judge it in tests/interop.

#include "base/text.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

// Each expression makes a column from the number `n`.
constexpr const char* kColumns[] = {"n % 3 = 0",
                                    "(n % 256 - 128)::TINYINT",
                                    "(n * 7919 - 1000)::INT",
                                    "hash(n)::HUGEINT::DECIMAL(38, 0) - 9223372036854775808",
                                    "(n * -0.1)::DECIMAL(9, 1)",
                                    "(n % 99 * -0.1)::DECIMAL(4, 1)",
                                    "(n * 1000.01)::DECIMAL(18, 2)",
                                    "[0.0::DOUBLE, -0.0::DOUBLE * 1, 'inf', n * 1e300][n % 4 + 1]",
                                    "if(n % 1000 = 7, 'nan', n / 3)::FLOAT",
                                    "DATE '1500-01-01' + n::INT",
                                    "TIME '00:00:00' + to_milliseconds(n)",
                                    "TIMESTAMP '1969-12-31' + to_seconds(n)",
                                    "(TIMESTAMP '1969-12-31' + to_seconds(n))::TIMESTAMPTZ",
                                    "(TIMESTAMP '1969-12-31' + to_seconds(n))::TIMESTAMP_NS",
                                    "md5(n::STRING)::UUID",
                                    "repeat('é', n % 9) || n",
                                    "unhex(md5(n::STRING))"};

// Each expression picks the `n` of a row, so that a column takes another way through the encoder.
constexpr const char* kSpreads[] = {
    "range",                                      // plain from the start
    "range % 5000",                               // a dictionary
    "range // 40",                                // runs of one index
    "if(range < 70000, range // 2, range)",       // a dictionary that fills, and then plain
    "if(hash(range) % 3 = 0, NULL, range % 70)",  // scattered nulls
    "if(range // 3000 % 2 = 0, NULL, range)",     // runs of nulls, from the first row
    "if(range = 99999, 5, NULL)"};                // nulls but for one value

TEST(FlatParquet, GivesBackEveryTypeWithTrueStatistics) {
  Workspace workspace({.threads = 1});
  Lines columns;
  for (const char* value : kColumns)
    columns.push_back(Format("if(n IS NULL, NULL, {}) AS c{}", value, columns.size()));
  const std::array codecs = {"zstd", "snappy", "uncompressed"};
  for (size_t i = 0; i < std::size(kSpreads); ++i) {
    SCOPED_TRACE(kSpreads[i]);
    workspace.RunScript(Format(R"(
        CREATE OR REPLACE TEMP VIEW sent AS
          SELECT range AS id, {} FROM (SELECT range, ({})::BIGINT AS n FROM range(100000));
        CREATE TABLE t TBLPROPERTIES ('write.parquet.compression-codec' = '{}') AS FROM sent;
        COPY (FROM t) TO 'judge.parquet')",
                               Join(columns, ", "), kSpreads[i], codecs[i % codecs.size()]));
    const std::string file = workspace.Value("SELECT _file FROM t LIMIT 1");
    EXPECT_THAT(workspace.Value(Format("SELECT created_by FROM parquet_file_metadata('{}')", file)),
                testing::StartsWith("Tarn version "));
    // The text of a row shows the sign of a zero too.
    const auto digest = [&](const std::string& source) {
      return workspace.Value(Format("SELECT count(*), sum(hash(r::STRING)) FROM {} r", source));
    };
    EXPECT_EQ(digest(Format("read_parquet('{}')", file)), digest("sent"));
    const auto statistics = [&](const std::string& path) {
      return workspace.Rows(Format(R"(
          SELECT path_in_schema, type, stats_min_value, stats_max_value, stats_null_count
          FROM parquet_metadata('{}') WHERE path_in_schema <> 'c7' ORDER BY column_id)",
                                   path));
    };
    EXPECT_EQ(statistics(file), statistics("judge.parquet"));
    workspace.Run("DROP TABLE t PURGE");
  }
}

TEST(FlatParquet, KeepsBoundsThatHoldForZerosAndLongStrings) {
  Workspace workspace;
  workspace.Run(R"(CREATE TABLE t AS FROM (VALUES
      (0.0::DOUBLE, repeat('é', 400), repeat('\xFF', 400)::BLOB)) v(zero, text, bytes))");
  const std::string file = workspace.Value("SELECT _file FROM t");
  EXPECT_EQ(workspace.Rows(Format(R"(
                SELECT left(stats_min_value, 4), length(stats_min_value) < 400,
                       right(stats_max_value, 3), min_is_exact, max_is_exact
                FROM parquet_metadata('{}'))",
                                  file)),
            (Lines{"-0.0 | true | 0.0 | true | true", "éééé | true | ééê | false | false",
                   "NULL | NULL | NULL | NULL | NULL"}));
  EXPECT_EQ(workspace.Value(Format("SELECT count(*) FROM read_parquet('{}') "
                                   "WHERE text = repeat('é', 400) AND zero = 0",
                                   file)),
            "1");
}

}  // namespace
}  // namespace tarn::test
