// The parts of MySQL's connector that need no server. tests/interop tests the rest.

#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "base/error.h"
#include "connector/json_patch.h"
#include "connector/mysql/binlog/decoder.h"
#include "support/places.h"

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

// Notes why the log says that every table must be copied again.
class DoubtListener final : public connector::IgnoringListener {
 public:
  void Invalidate(connector::PartId part, const std::string& reason) override {
    if (part == connector::kEveryPart) reasons.push_back(reason);
  }

  std::vector<std::string> reasons;
};

// Returns the reasons from a real log without checksums, whose first insert is given another type.
std::vector<std::string> DoubtsWithEventOfType(uint8_t type) {
  using connector::mysql::Event;
  using namespace std::string_literals;
  struct Utf8Charsets final : connector::mysql::Charsets {
    std::shared_ptr<const connector::mysql::Charset> Named(const std::string&) override {
      return OfCollation(0);
    }
    std::shared_ptr<const connector::mysql::Charset> OfCollation(int) override {
      return std::make_shared<connector::mysql::Charset>();
    }
  };
  connector::mysql::BinlogDecoder decoder(
      {.lineage = std::make_shared<connector::mysql::Lineage>()},
      {.takes = [](const auto&, const auto&) { return true; },
       .watchlist = [] { return std::make_shared<connector::mysql::Watchlist>(); }},
      std::make_shared<Utf8Charsets>(), /*skips_rows=*/false);
  DoubtListener listener;
  decoder.Decode("\0\0\0\0\4\0\0\0\0\x1E\0\0\0\0\0\0\0\0\0\4\0\0\0\0\0\0\0b.1"s, listener);
  const std::string log =
      (std::ostringstream()
       << std::ifstream(SourceRoot() / "tests/fixtures/binlogs/mysql-8.4").rdbuf())
          .str();
  ByteReader file(log);
  file.Take(4);
  for (bool is_changed = false; !is_changed;) {
    ByteReader header = file;
    header.Take(9);
    std::string event(file.Take(header.Little<uint32_t>()));
    is_changed = event[4] == Event::kWriteRows;
    if (is_changed) event[4] = static_cast<char>(type);
    decoder.Decode(event, listener);
  }
  return listener.reasons;
}

TEST(Binlog, NeverPassesOverAnUnknownEventOrAnIncident) {
  using connector::mysql::Event;
  using testing::ElementsAre;
  using testing::HasSubstr;
  EXPECT_THAT(DoubtsWithEventOfType(Event::kWriteRows), ElementsAre());
  EXPECT_THAT(DoubtsWithEventOfType(99), ElementsAre(HasSubstr("unknown type 99")));
  EXPECT_THAT(DoubtsWithEventOfType(Event::kIncident),
              ElementsAre(HasSubstr("lacks some changes")));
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
