// The parts of MySQL's connector that need no server. tests/interop tests the rest.

#include <gmock/gmock.h>

#include "base/error.h"
#include "connector/json_patch.h"
#include "connector/mysql/binlog/gtid.h"

namespace tarn::test {
namespace {

using connector::ApplyJsonPatch;
using connector::mysql::GtidSet;

constexpr const char* kServerUuid = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

GtidSet GtidsOf(const std::string& ranges) { return GtidSet::Parse(kServerUuid + ranges); }

TEST(GtidSet, JoinsRangesThatMeet) {
  GtidSet set = GtidsOf(":1-3:5-6");
  EXPECT_FALSE(set.Contains({.source = kServerUuid, .number = 4}));
  set.Add({.source = kServerUuid, .number = 4});
  EXPECT_EQ(set.Print(), kServerUuid + std::string(":1-6"));
}

TEST(GtidSet, IncludesOnlyWhatHasNoMoreTransactions) {
  EXPECT_TRUE(GtidsOf(":1-9").Includes(GtidsOf(":2-3:9")));
  EXPECT_FALSE(GtidsOf(":1-3:5-9").Includes(GtidsOf(":3-5")));
  EXPECT_FALSE(GtidsOf(":1-9").Includes(GtidsOf(":tag:1")));
  EXPECT_TRUE(GtidSet::Parse(GtidsOf(":1:tag:2-3").Print()).Includes(GtidsOf(":tag:3")));
}

TEST(JsonPatch, KeepsTheTextThatNoEditTouches) {
  EXPECT_EQ(ApplyJsonPatch(R"({"a": 1.50, "bb": [1, 2]})", R"([["replace", ["bb", -1], "\"x\""]])"),
            R"({"a": 1.50, "bb": [1, "x"]})");
}

TEST(JsonPatch, RefusesAPatchOfAnotherDocument) {
  EXPECT_THROW(ApplyJsonPatch(R"({"a": 1})", R"([["replace", ["b", 0], "2"]])"), Error);
}

}  // namespace
}  // namespace tarn::test
