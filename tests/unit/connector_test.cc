// The parts of a source's connector that need no server. tests/interop tests the rest.

#include <gmock/gmock.h>

#include "base/text.h"
#include "connector/address.h"
#include "connector/postgres/details.h"
#include "connector/postgres/pgoutput.h"
#include "connector/text_values.h"

namespace tarn::test {
namespace {

using connector::Address;
using connector::Cell;
using connector::postgres::Details;
using testing::ElementsAre;

TEST(Address, SetsThePasswordApart) {
  const Address in_front = Address::Parse("postgresql://ada:p%40ss?@h:1/my%20db?sslmode=require");
  EXPECT_EQ(in_front.uri, "postgresql://ada@h:1/my%20db?sslmode=require");
  EXPECT_EQ(in_front.password, "p@ss?");
  EXPECT_EQ(in_front.database, "my db");
  const Address behind = Address::Parse("postgresql:///?user=a@b&password=x&dbname=shop");
  EXPECT_EQ(behind.uri, "postgresql:///?user=a@b&dbname=shop");
  EXPECT_EQ(behind.password, "x");
  EXPECT_EQ(behind.database, "shop");
}

TEST(Address, RefusesWhatCouldShowASecret) {
  for (const char* uri : {"postgresql://u:se@xyzzy@h/d", "postgresql://u:se/xyzzy@h/d",
                          "host=h password=sexyzzy", "postgresql://h/d?sslpassword=sexyzzy"}) {
    EXPECT_THAT([&] { Address::Parse(uri); },
                testing::ThrowsMessage<Error>(testing::Not(testing::HasSubstr("xyzzy"))))
        << uri;
  }
}

TEST(HidePasswords, KeepsTheLengthAndAllOtherText) {
  EXPECT_EQ(HidePasswords("FROM 'pg://u:a@b@h/d' WITH ('password' = 'c')"),
            "FROM 'pg://u:***@h/d' WITH ('password' = '*')");
  EXPECT_EQ(HidePasswords("pg://h:5/d?password=ab&x=1"), "pg://h:5/d?password=**&x=1");
  EXPECT_EQ(HidePasswords("'s3://b/k' 'http://h:80/a@b'"), "'s3://b/k' 'http://h:80/a@b'");
}

TEST(CopyText, DecodesEscapesAndNulls) {
  std::string line = "a\\tb\\\\\t\\N\t\t\\\\N\n";
  std::vector<Cell> cells;
  connector::postgres::SplitCopyLine(line, cells);
  EXPECT_THAT(cells, ElementsAre(Cell{Cell::kText, "a\tb\\"}, Cell(), Cell{Cell::kText, ""},
                                 Cell{Cell::kText, "\\N"}));
}

TEST(TextValues, ReadsDatesFarFromTheUsualYears) {
  const auto days = [](const char* text) {
    return connector::ParseValue(text, {table::TypeId::kDate});
  };
  EXPECT_EQ(days("1970-01-01"), table::Literal(Int128{0}));
  EXPECT_EQ(days("4714-11-24 BC"), table::Literal(Int128{-2'440'588}));  // Julian day 0.
  EXPECT_EQ(days("5874897-12-31"), table::Literal(Int128{2'145'042'905}));
  EXPECT_EQ(days("1900-02-29"), std::nullopt);
}

TEST(TextValues, TellsWhichJsonNumbersAVariantHoldsExactly) {
  EXPECT_TRUE(
      connector::HasExactNumbers(R"([1e300, 0.1, "1.00000000000000000000000000000000000000001"])"));
  EXPECT_TRUE(connector::HasExactNumbers("1" + std::string(60, '0')));
  EXPECT_FALSE(connector::HasExactNumbers("1.00000000000000000001e5"));
}

// Returns the column ids for a layout, in a table that has had `b` renamed to `c`, and `d` added.
std::vector<connector::ColumnId> MatchNames(std::vector<std::string> names) {
  connector::RowLayout layout;
  layout.names = std::move(names);
  const Details details{
      .columns = {{.id = 1, .name = "a"}, {.id = 2, .name = "c"}, {.id = 4, .name = "d"}},
      .parts = {{.columns = {{1, ""}, {2, ""}, {4, ""}}}},
      .past = {.until = 1, .names = {{"a", 1}, {"b", 2}, {"dropped", 3}}, .added = {4}}};
  return connector::postgres::MatchColumns(details, layout);
}

TEST(MatchColumns, FollowsTheColumnsThatATableHasHad) {
  EXPECT_THAT(MatchNames({"a", "b", "dropped"}), ElementsAre(1, 2, 3));
  EXPECT_THAT(MatchNames({"a", "c", "d"}), ElementsAre(1, 2, 4));
  EXPECT_THROW(MatchNames({"c", "a"}), Error);
  EXPECT_THROW(MatchNames({"a", "d"}), Error);
  EXPECT_THROW(MatchNames({"a", "c", "unseen"}), Error);
}

}  // namespace
}  // namespace tarn::test
