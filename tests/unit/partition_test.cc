// Tests Iceberg's partition transforms, and pruning by partition.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "format/table/files/partition.h"
#include "format/table/files/predicate.h"
#include "format/table/schema/literal_text.h"

namespace tarn::table {
namespace {

std::string Apply(const char* transform, const Type& type, std::string_view text) {
  const Transform parsed = Transform::Parse(transform);
  const std::optional<Literal> result = parsed.Of(ParseLiteral(text, type).value(), type.id);
  return result ? FormatLiteral(*result, parsed.ResultType(type)) : "out of range";
}

TEST(Transform, BucketsHaveTheSpecificationsHashes) {
  const auto expect = [](const Type& type, std::string_view text, int32_t hash) {
    EXPECT_EQ(Apply("bucket[2147483647]", type, text), std::to_string(hash & INT32_MAX)) << text;
  };
  expect({TypeId::kInt}, "34", 2017239379);
  expect({TypeId::kLong}, "34", 2017239379);
  expect({TypeId::kDecimal, 9, 2}, "14.20", -500754589);
  expect({TypeId::kDate}, "2017-11-16", -653330422);
  expect({TypeId::kTime}, "22:31:08", -662762989);
  expect({TypeId::kTimestamp}, "2017-11-16T22:31:08.000001", -1207196810);
  expect({TypeId::kTimestampNs}, "2017-11-16T22:31:08.000001001", -1207196810);
  expect({TypeId::kString}, "iceberg", 1210000089);
  expect({TypeId::kUuid}, "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340);
  expect({TypeId::kBinary}, std::string_view("\0\1\2\3", 4), -188683207);
}

TEST(Transform, RoundsDownAlsoBelowZero) {
  EXPECT_EQ(Apply("truncate[10]", {TypeId::kInt}, "-1"), "-10");
  EXPECT_EQ(Apply("truncate[10]", {TypeId::kInt}, "-2147483648"), "out of range");
  EXPECT_EQ(Apply("truncate[50]", {TypeId::kDecimal, 9, 2}, "10.65"), "10.50");
  EXPECT_EQ(Apply("truncate[2]", {TypeId::kString}, "日本語"), "日本");
  const Type timestamp{TypeId::kTimestamp};
  EXPECT_EQ(Apply("hour", timestamp, "1969-12-31T23:59:59.999999"), "-1");
  EXPECT_EQ(Apply("day", timestamp, "1969-12-31T23:59:59.999999"), "1969-12-31");
  EXPECT_EQ(Apply("month", timestamp, "1968-12-31T23:00:00"), "-13");
  EXPECT_EQ(Apply("year", {TypeId::kDate}, "0001-01-01"), "-1969");
  EXPECT_EQ(Apply("month", {TypeId::kTimestampNs}, "2026-03-01T00:00:00"), "674");
}

TEST(Transform, APartitionIsNeverSkippedIfItsRowMatches) {
  EXPECT_TRUE(rc::check([] {
    using Op = Predicate::Op;
    const auto transform = Transform::Parse(*rc::gen::element<std::string>(
        "identity", "bucket[3]", "truncate[7]", "year", "month", "day", "void"));
    const TypeId type = transform.Accepts(TypeId::kDate) ? TypeId::kDate : TypeId::kInt;
    const Int128 row = *rc::gen::resize(100, rc::gen::inRange(-800, 800));
    const Int128 value = row + *rc::gen::inRange(-40, 40);
    const DataFile file{.row_count = 1,
                        .spec = std::make_shared<PartitionSpec>(PartitionSpec{0, {{1, transform}}}),
                        .partition = {transform.Of(row, type).value()}};
    for (const auto& [op, holds] : {std::pair(Op::kEqual, row == value),
                                    {Op::kLess, row < value},
                                    {Op::kLessOrEqual, row <= value},
                                    {Op::kGreater, row > value},
                                    {Op::kGreaterOrEqual, row >= value}}) {
      RC_ASSERT(!holds || MayMatch({op, 1, value, type}, file));
    }
  }));
}

}  // namespace
}  // namespace tarn::table
