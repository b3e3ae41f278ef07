// Tests reading files in Spark's legacy calendar. The stored numbers come from java.sql.

#include "base/legacy_calendar.h"

#include "encoding/avro/container.h"
#include "encoding/parquet/fields.h"
#include "encoding/parquet/footer.h"
#include "support/memory_store.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using parquet::Thrift;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;
using Keys = std::map<std::string, std::string>;

constexpr int64_t kDay = -719'164;                           // 0001-01-01
constexpr int64_t kUtcMicros = -62'135'769'600'000'000;      // its midnight in UTC
constexpr int64_t kPacificMicros = -62'135'740'800'000'000;  // and in Los Angeles

Keys SparkKeys(const std::string& version, const std::vector<std::string>& flags,
               const std::string& zone = "UTC") {
  Keys keys = {{"org.apache.spark.version", version}};
  for (const std::string& flag : flags) keys["org.apache.spark." + flag] = "";
  if (!zone.empty()) keys["org.apache.spark.timeZone"] = zone;
  return keys;
}

Keys LegacyKeys(const std::string& zone = "UTC") {
  return SparkKeys("4.1.2", {"legacyDateTime", "legacyINT96"}, zone);
}

void SetKeys(const std::string& path, const Keys& keys) {
  const auto edit = [&](std::string& footer) {
    ByteReader input(footer);
    Thrift file = Thrift::Read(input, Thrift::kStruct);
    Thrift list{.type = Thrift::kList, .id = parquet::kKeyValues, .element_type = Thrift::kStruct};
    for (const auto& [key, value] : keys) {
      list.children.push_back({.children = {{Thrift::kBinary, parquet::kKey, 0, key},
                                            {Thrift::kBinary, parquet::kValue, 0, value}}});
    }
    file.Set(list);
    footer.clear();
    file.Write(footer);
    return true;
  };
  const auto file = parquet::WithFooter(MemoryStore::FileOf(ReadFile(path)), edit);
  WriteFile(path, file->Read(0, file->size()));
}

std::string Date(int64_t days) { return Format("(DATE '1970-01-01' + {})", days); }
std::string Instant(int64_t micros) { return Format("make_timestamptz({})", micros); }

class LegacyFiles : public OnBothFormats {
 protected:
  LegacyFiles() { workspace_.Run("SET TimeZone = 'UTC'"); }

  void Write(const std::string& values, const Keys& keys, const std::string& options = "") {
    workspace_.Rows(Format("COPY (SELECT {}) TO 'a.parquet' (FORMAT parquet{})", values, options));
    SetKeys("a.parquet", keys);
  }

  Workspace workspace_{{}, GetParam()};
};

TEST(LegacyCalendar, KeepsEachDateAsItWasWritten) {
  const std::vector<std::pair<int64_t, int64_t>> days = {
      {kDay, -719'162},      // 0001-01-01
      {-719'165, -719'163},  // the day before
      {-755'997, -755'994},  // 101 BC, 28 February
      {-682'946, -682'944},  // 0100-02-29, which becomes 1 March
      {-682'945, -682'944},  // 0100-03-01
      {-141'704, -141'714},  // 1582-01-01
      {-141'428, -141'438},  // 1582-10-04, the last Julian day
      {-141'427, -141'427}};
  for (const auto& [legacy, rebased] : days) EXPECT_EQ(RebaseDays(legacy), rebased) << legacy;
}

TEST_P(LegacyFiles, AreKnownByTheirKeys) {
  const std::vector<std::pair<Keys, std::string>> cases = {
      {LegacyKeys(), "true | true | true"},
      {SparkKeys("2.4.8", {}, ""), "true | true | true"},
      {SparkKeys("3.0.3", {}), "false | false | true"},
      {SparkKeys("3.5.0", {"legacyDateTime"}), "true | true | false"},
      {SparkKeys("3.5.0", {"legacyINT96"}), "false | false | true"},
      {SparkKeys("3.1.0", {}), "false | false | false"},
      {{{"org.apache.spark.legacyDateTime", ""}}, "false | false | false"}};
  for (const auto& [keys, expected] : cases) {
    Write(Format("make_timestamp({}) AS t", kUtcMicros), keys, ", WRITE_TIMESTAMP_AS_INT96 true");
    const std::string int96 = workspace_.Value("SELECT t = '0001-01-01' FROM 'a.parquet'");
    Write(Format("{} AS d, {} AS t, make_timestamp({}) AS ntz", Date(kDay), Instant(kUtcMicros),
                 kUtcMicros),
          keys);
    EXPECT_EQ(workspace_.Value("SELECT d = '0001-01-01', t = '0001-01-01' FROM 'a.parquet'") +
                  " | " + int96,
              expected);
    EXPECT_EQ(workspace_.Value("SELECT epoch_us(ntz) FROM 'a.parquet'"),
              std::to_string(kUtcMicros));
  }
}

TEST_P(LegacyFiles, AreRebasedAtAnyDepthAndBeforeFilters) {
  Write(Format("{0} AS d, {{'d': {0}, 'l': [{1}, NULL]}} AS s, MAP {{{0}: {1}}} AS m", Date(kDay),
               Instant(kUtcMicros)),
        LegacyKeys());
  for (const char* source : {"'a.parquet'", "'a.parquet' WITH ('schema' = 'd DATE')"}) {
    for (const char* condition : {"true", "d = '0001-01-01'", "s.d >= '0001-01-01'",
                                  "s.d::STRING = '0001-01-01'", "m[d] = s.l[1]"}) {
      EXPECT_EQ(
          workspace_.Rows(Format("SELECT d, s.d, s.l[1], s.l[2], map_keys(m) FROM {} WHERE {}",
                                 source, condition)),
          Lines{"0001-01-01 | 0001-01-01 | 0001-01-01 00:00:00+00 | NULL | [0001-01-01]"})
          << source << condition;
    }
    EXPECT_EQ(workspace_.Value(Format("SELECT min(d), max(s.d::STRING) FROM {}", source)),
              "0001-01-01 | 0001-01-01");
  }
}

TEST_P(LegacyFiles, FollowTheWritersZone) {
  const auto read = [&](int64_t micros, const std::string& zone) {
    Write(Instant(micros) + " AS t", LegacyKeys(zone));
    return workspace_.Value("FROM 'a.parquet'");
  };
  // Los Angeles was 7:52:58 behind UTC until 1883, where java.sql has 8 hours.
  EXPECT_EQ(read(kPacificMicros, "America/Los_Angeles"), "0001-01-01 07:52:58+00");
  EXPECT_EQ(read(-3'786'796'800'000'000, "America/Los_Angeles"), "1850-01-01 07:52:58+00");
  EXPECT_EQ(read(kPacificMicros, "GMT-08:00"), "0001-01-01 08:00:00+00");
  for (const char* zone : {"Asia/Manila", "Nowhere/Land"}) {
    EXPECT_EQ(read(0, zone), "1970-01-01 00:00:00+00");
    EXPECT_THAT(ErrorOf([&] { read(kUtcMicros, zone); }),
                AllOf(StartsWith("[0A000]"), HasSubstr("a.parquet"), HasSubstr(zone)));
  }
  workspace_.Run("SET TimeZone = 'America/Los_Angeles'");
  EXPECT_THAT(read(kPacificMicros, ""), StartsWith("0001-01-01 00:00:00-07"));
}

// The table's bounds describe the stored numbers, not the rebased ones, as for an imported file.
TEST_P(LegacyFiles, InATableAreFoundChangedAndRewritten) {
  workspace_.Run(Format("CREATE TABLE t AS SELECT {} AS d, {} AS at, [d] AS l, 1 AS v",
                        Date(-141'704), Instant(-12'243'225'600'000'000)));
  SetKeys(workspace_.Value("SELECT replace(_file, 'file://', '') FROM t"), LegacyKeys());
  const std::string row = "1582-01-01 | 1582-01-01 00:00:00+00 | [1582-01-01] | ";
  for (const char* condition : {"d = '1582-01-01'", "\"at\" < '1582-01-02'",
                                "d IN (SELECT DATE '1582-01-01' FROM range(2))"})
    EXPECT_EQ(workspace_.Rows(Format("FROM t WHERE {}", condition)), Lines{row + "1"}) << condition;
  EXPECT_EQ(workspace_.Rows("FROM t WHERE d = '1582-01-11'"), Lines{});
  EXPECT_EQ(workspace_.Rows("FROM CHANGES(t)"), Lines{row + "1"});

  workspace_.Run(R"(AUTO CDC INTO t FROM (VALUES (DATE '1582-01-01', 2)) e(d, v) KEYS (d)
                    IGNORE NULL UPDATES SEQUENCE BY v)");
  EXPECT_EQ(workspace_.Rows("FROM t"), Lines{row + "2"});
  EXPECT_EQ(workspace_.Value(Format("SELECT d FROM read_parquet('{}')",
                                    workspace_.Value("SELECT _file FROM t"))),
            "1582-01-01");
}

TEST_P(LegacyFiles, AreNotWhatATableWrites) {
  workspace_.Run("CREATE TABLE t AS SELECT [DATE '0001-01-01'] AS l");
  EXPECT_EQ(
      workspace_.Rows(Format("SELECT decode(key), decode(value) FROM parquet_kv_metadata('{}')",
                             workspace_.Value("SELECT _file FROM t"))),
      Lines{"org.apache.spark.version | 3.1.0"});
  EXPECT_EQ(workspace_.Value("FROM t"), "[0001-01-01]");
}

TEST_P(LegacyFiles, MayBeAvro) {
  const char* schema = R"({"type": "record", "name": "r", "fields": [
      {"name": "l", "type": {"type": "array", "items": {"type": "int", "logicalType": "date"}}},
      {"name": "t", "type": {"type": "long", "logicalType": "timestamp-millis"}},
      {"name": "ntz", "type": {"type": "long", "logicalType": "local-timestamp-micros"}}]})";
  WriteFile("a.avro",
            avro::WriteContainer(schema, LegacyKeys(), 1, [](size_t, avro::AvroEncoder& out) {
              out.Items(std::array{kDay}, [&](int64_t day) { out.Long(day); });
              out.Long(kUtcMicros / 1000);
              out.Long(kUtcMicros);
            }));
  EXPECT_EQ(workspace_.Value("SELECT l, t, epoch_us(ntz) FROM 'a.avro'"),
            Format("[0001-01-01] | 0001-01-01 00:00:00+00 | {}", kUtcMicros));
}

INSTANTIATE_TEST_SUITE_P(, LegacyFiles, testing::ValuesIn(kFormats), FormatName);

}  // namespace
}  // namespace tarn::test
