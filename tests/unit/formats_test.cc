// Tests Iceberg's file encodings (Avro, manifests, Puffin, bounds) and pruning by statistics.

#include "base/text.h"
#include "encoding/avro/container.h"
#include "format/iceberg/deletes/puffin.h"
#include "format/iceberg/manifests/manifest.h"
#include "format/iceberg/metadata/values.h"
#include "format/table/files/bounds.h"
#include "format/table/files/predicate.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using table::Literal;
using table::TypeId;
using testing::StartsWith;

TEST(Avro, LongsAreZigZagVarints) {
  avro::AvroEncoder out;
  for (const int64_t value : {0, -1, 1, -64, 64}) out.Long(value);
  EXPECT_EQ(ToHex(out.bytes()), "0001027f8001");
}

TEST(Avro, ASchemaThatDoublesAtEachLevelIsRefused) {
  std::string schema = R"({"type":"record","name":"r0","fields":[]})";
  for (int i = 1; i < 40; ++i) {
    schema = Format(
        R"({{"type":"record","name":"r{}","fields":[{{"name":"a","type":{}}},{{"name":"b","type":"r{}"}}]}})",
        i, schema, i - 1);
  }
  EXPECT_THAT(ErrorOf([&] { avro::ParseSchema(schema); }), StartsWith("[54000]"));
}

table::PartitionSpecPtr Unpartitioned() { return std::make_shared<table::PartitionSpec>(); }

std::string SampleManifest() {
  std::vector<iceberg::ManifestEntry> entries(3);
  for (int i = 0; i < 3; ++i) {
    entries[i] = {.path = Format("f{}", i), .format = "PARQUET", .record_count = 10};
  }
  entries[1].status = iceberg::kExisting;
  entries[1].sequence_number = 2;
  entries[1].first_row_id = 500;
  return iceberg::SerializeManifest(entries, {}, 3, {});
}

TEST(Manifest, EntriesInheritOnlyWhatTheyLack) {
  const auto entries = iceberg::ParseManifest(
      SampleManifest(), {.sequence_number = 7, .first_row_id = 100, .spec = Unpartitioned()});
  std::vector<std::pair<int64_t, int64_t>> found;
  found.reserve(entries.size());
  for (const auto& entry : entries) {
    found.emplace_back(entry.sequence_number.value(), entry.first_row_id.value());
  }
  EXPECT_EQ(found, (decltype(found){{7, 100}, {2, 500}, {7, 110}}));
}

TEST(Manifest, CutAnywhereItIsAnErrorAndNeverFewerFiles) {
  const std::string whole = SampleManifest();
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(ErrorOf([&] {
                  iceberg::ParseManifest(whole.substr(0, size),
                                         {.file_counts = {1, 2, 0}, .spec = Unpartitioned()});
                }),
                StartsWith("[XX001]"));
  }
}

TEST(Puffin, AVectorHasTheSpecifiedBytesAndAnyDamageIsNoticed) {
  table::Positions positions;
  positions.Add(std::vector<uint64_t>{1, 3});
  iceberg::PuffinWriter writer;
  const auto extent = writer.AddDeletionVector("data.parquet", positions);
  const std::string blob = std::move(writer).Finish().substr(extent.offset, extent.length);
  // Length, magic, one bitmap under key 0, then Roaring's cookie, one container, and 1 and 3.
  EXPECT_THAT(ToHex(blob), StartsWith("00000024"
                                      "d1d33964"
                                      "0100000000000000"
                                      "00000000"
                                      "3a300000"
                                      "01000000"
                                      "00000100"
                                      "10000000"
                                      "01000300"));
  EXPECT_EQ(table::Positions::FromFramedVector(blob).size(), 2);
  for (size_t i = 0; i < blob.size(); ++i) {
    std::string damaged = blob;
    damaged[i] ^= 1;
    EXPECT_THAT(ErrorOf([&] { table::Positions::FromFramedVector(damaged); }),
                StartsWith("[XX001]"));
  }
}

TEST(Bounds, DecimalsAreMinimalTwosComplement) {
  const table::Type decimal{TypeId::kDecimal, 9, 1};
  for (const auto& [value, hex] : std::map<int, std::string>{
           {0, "00"}, {127, "7f"}, {128, "0080"}, {-125, "83"}, {-129, "ff7f"}}) {
    EXPECT_EQ(ToHex(iceberg::ValueToBytes(Int128{value}, decimal)), hex);
    EXPECT_TRUE(iceberg::ValueFromBytes(FromHex(hex).value(), decimal) == Literal(Int128{value}));
  }
}

TEST(Bounds, AShortUpperBoundIsStillAbove) {
  const auto upper = [](const std::string& value, TypeId id) {
    const Literal bound = table::ShortUpperBound(value, {id}, 16);
    return table::IsNull(bound) ? "none" : std::get<std::string>(bound);
  };
  const std::string stem(15, 'a');
  EXPECT_EQ(upper(stem + "b", TypeId::kString), stem + "b");
  EXPECT_EQ(upper(stem + "éz", TypeId::kString), stem + "ê");
  EXPECT_EQ(upper(stem + "ÿz", TypeId::kString), stem.substr(1) + "b");
  EXPECT_EQ(upper(std::string(17, '\xFF'), TypeId::kBinary), "none");
}

TEST(Statistics, OnlyRulesOutWhatStatisticsDisprove) {
  using enum table::Predicate::Op;
  table::DataFile file{.row_count = 10};
  file.stats[1] = {1.0, 5.0, 0, 0};
  file.stats[2] = {1.0, 5.0, std::nullopt, std::nullopt};
  file.stats[3] = {.null_count = 10};
  const auto may = [&](table::Predicate::Op op, int id, double value = 0) {
    return table::MayMatch({op, id, value}, file);
  };
  EXPECT_FALSE(may(kGreater, 1, 5));
  EXPECT_TRUE(may(kGreaterOrEqual, 1, 5));
  EXPECT_FALSE(may(kLess, 1, 1));
  EXPECT_TRUE(may(kLessOrEqual, 1, 1));
  EXPECT_FALSE(may(kEqual, 1, 6));
  EXPECT_FALSE(may(kIsNull, 1));
  EXPECT_TRUE(may(kGreater, 2, 5)) << "it may hold a NaN";
  EXPECT_TRUE(may(kIsNull, 2));
  EXPECT_FALSE(may(kEqual, 3));
  EXPECT_TRUE(may(kEqual, 4)) << "it has no statistics";
}

}  // namespace
}  // namespace tarn::test
