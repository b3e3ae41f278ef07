// Tests the basic helpers: numbers, times, names, text, errors, compression, JSON and paths.

#include "base/compression.h"
#include "base/json.h"
#include "base/json_text.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"
#include "io/storage/path.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::StartsWith;

std::optional<int64_t> Decimal(std::string_view text, int precision, int scale) {
  const auto value = ParseDecimal(text, precision, scale);
  return value ? std::optional(static_cast<int64_t>(*value)) : std::nullopt;
}

TEST(Numbers, IntegersAreOnlyDigits) {
  EXPECT_EQ(ParseInteger("-9223372036854775808"), INT64_MIN);
  EXPECT_EQ(ParseInteger("+7"), 7);
  for (const char* text : {"", "2.6", "2.0", "1e3", "0x10", "+-1", "9223372036854775808", "1 "}) {
    EXPECT_EQ(ParseInteger(text), std::nullopt) << text;
  }
}

TEST(Numbers, DecimalsAreNeverRounded) {
  EXPECT_EQ(Decimal("-12.5", 5, 2), -1250);
  EXPECT_EQ(Decimal("1.2300000000000000000000000000000000000000000", 3, 2), 123);
  EXPECT_EQ(Decimal("1.5E2", 5, 2), 15000);
  EXPECT_EQ(Decimal("0E-12", 20, 12), 0);
  EXPECT_EQ(Decimal("100.05", 5, 2), 10005);
  for (const char* text : {"1.234", "1000", ".", "", "1e", "1.2.3", "1e999999999", "1,5"}) {
    EXPECT_EQ(Decimal(text, 5, 2), std::nullopt) << text;
  }
}

TEST(Numbers, SizesAreDecimalUnlessTheirUnitSaysBinary) {
  EXPECT_EQ(ParseSize("7"), 7);
  EXPECT_EQ(ParseSize("4kB"), 4'000);
  EXPECT_EQ(ParseSize("2g"), 2'000'000'000);
  EXPECT_EQ(ParseSize("3 MiB"), 3 << 20);
  for (const char* text : {"", "MB", "-1", "1.5GB", "1 lot", "1ib", "10EB"})
    EXPECT_EQ(ParseSize(text), std::nullopt) << text;
}

TEST(Time, ADurationOtherThanZeroNeedsAUnitOfADayOrLess) {
  EXPECT_EQ(ParseDuration("0"), 0);
  EXPECT_EQ(ParseDuration("500ms"), 500);
  EXPECT_EQ(ParseDuration("5s"), 5'000);
  EXPECT_EQ(ParseDuration("2 Hours"), 7'200'000);
  for (const char* text : {"", "5", "s", "-1s", "5hs", "1 week", "2147483648s"})
    EXPECT_EQ(ParseDuration(text), std::nullopt) << text;
}

TEST(Time, ReadsIsoFormsOnly) {
  const auto seconds = [](const char* text) {
    return static_cast<int64_t>(ParseTimestamp(text).value().nanos / kNanosPerSecond);
  };
  EXPECT_EQ(seconds("1970-01-02"), 86'400);
  EXPECT_EQ(seconds("2000-03-01T00:00:00Z"), 951'868'800);
  EXPECT_EQ(seconds("2000-03-01 05:30:00+05:30"), 951'868'800);
  EXPECT_EQ(seconds("2000-02-29 23:00-01"), 951'868'800);
  EXPECT_EQ(ParseTimeOfDay("00:00:01.5"), 1'500'000'000);
  for (const char* text : {"2001-02-29", "01/02/2024", "2024-01-01T24:00", "2024-01-01T10:00:00.",
                           "2024-01-01T10:00:00.1234567891", "2024-01-01x"}) {
    EXPECT_FALSE(ParseTimestamp(text)) << text;
  }
}

TEST(Names, AnExactMatchWinsAndSeveralInexactOnesAreAnError) {
  const Lines names = {"Orders", "ORDERS", "items"};
  EXPECT_EQ(FindName(names, "ORDERS"), 1);
  EXPECT_EQ(FindName(names, "Items"), 2);
  EXPECT_THAT(ErrorOf([&] { FindName(names, "orders"); }), StartsWith("[42702]"));
  EXPECT_EQ(Suggest(names, "itms"), " Did you mean 'items'?");
  EXPECT_EQ(Suggest(names, "customers"), "");
}

TEST(Text, AnExcerptIsOneLineOfValidText) {
  EXPECT_EQ(Excerpt("é\n\xFF"), "é\\x0a\\xff");
  EXPECT_EQ(Excerpt(std::string(500, 'x')), std::string(120, 'x') + "...");
}

TEST(Text, Base64NeedsItsPaddingAndTheStandardAlphabet) {
  for (const auto& [bytes, text] : std::map<std::string, std::string>{
           {"", ""}, {"a", "YQ=="}, {"ab", "YWI="}, {"\xFB\xFF\xFE", "+//+"}}) {
    EXPECT_EQ(ToBase64(bytes), text);
    EXPECT_EQ(FromBase64(text), bytes);
  }
  EXPECT_EQ(FromBase64("YR=="), "a");
  for (const char* text : {"YQ", "-123", "a_bc", "Y===", "YQ==YQ==", "1.25"})
    EXPECT_EQ(FromBase64(text), std::nullopt) << text;
}

TEST(Errors, AFileIsNamedOnce) {
  const auto in = [](const char* outer, const char* inner) {
    return ErrorOf([&] {
      InFile(outer, [&] { InFile(inner, [] { Fail(sqlstate::kCorrupt, "it is bad"); }); });
    });
  };
  EXPECT_EQ(in("d/a", "d/a"), "[XX001] Cannot read 'd/a': it is bad");
  EXPECT_EQ(in("d", "d/a"), "[XX001] Cannot read 'd/a': it is bad");
  EXPECT_EQ(in("b", "d/a"), "[XX001] Cannot read 'b': Cannot read 'd/a': it is bad");
}

TEST(Codec, CutDataIsAnError) {
  const std::string text(100'000, 'a');
  const std::string compressed = Deflate(text);
  EXPECT_EQ(Inflate(compressed), text);
  EXPECT_THAT(ErrorOf([&] { Inflate(compressed.substr(0, compressed.size() / 2)); }),
              StartsWith("[XX001]"));
  EXPECT_THAT(ErrorOf([] { Unzstd("\x28\xB5\x2F\xFD"); }), StartsWith("[XX001]"));
  EXPECT_EQ(Crc32("123456789"), 0xCBF43926);
}

TEST(Json, TheQuickParserAgreesWithTheSlowOne) {
  const std::string long_text = "[\"" + std::string(100'000, 'x') + "\", {}]";
  for (const std::string text :
       {R"({"b": 1, "a": [true, null, -1, 0.1, 1e300], "b": {"": "\u00e9\ud83d\ude00\u0000"}})",
        "[9223372036854775807, 18446744073709551615, -9223372036854775808, 1.0, -0.0]",
        "[123456789012345678901234567890]", "[18446744073709551616]", "\xEF\xBB\xBF{}", " 7 ",
        long_text.c_str()}) {
    EXPECT_EQ(ParseJson(text).dump(), Json::parse(text).dump());
  }
  for (const char* text : {"", "{\"a\": NaN}", "[1,]", "{} {}", "\"\xFF\"", "1e999"})
    EXPECT_THAT(ErrorOf([&] { ParseJson(text); }), StartsWith("[XX001]")) << text;
}

TEST(Json, PickingForgetsTheLastText) {
  Json wanted = ParseJson(R"({"a": null, "s": {"b": null, "c": null}})");
  ASSERT_TRUE(ExtractJsonScalars(R"({"z": 0, "s": {"c": "x", "b": [1]}, "a": 2})", wanted));
  EXPECT_EQ(wanted.dump(), R"({"a":2,"s":{"b":null,"c":"x"}})");
  ASSERT_TRUE(ExtractJsonScalars(R"({"s": 5})", wanted));
  EXPECT_EQ(wanted.dump(), R"({"a":null,"s":{"b":null,"c":null}})");
  EXPECT_FALSE(ExtractJsonScalars("{", wanted));
}

TEST(Json, IsPrintedAsTheLibraryPrintsIt) {
  const Json json = ParseJson(
      R"({"a\"\n": [[], {}, null, true, -1.5e300, -9223372036854775808, 18446744073709551615],
          "": {"é": "\u0000\u001f\\/\t😀, and so on past the width of a vector register"}})");
  EXPECT_EQ(JsonText(json), json.dump());
  EXPECT_THROW(JsonText(Json::array({"\xff"})), Json::type_error);
}

TEST(Json, KeepsRawObjectsWhole) {
  const std::string text =
      R"({"list": [{"id": 1, "key": {"é\n": "\u0000\"", "n": [18446744073709551615, 0.1, {}]}},
                   {"key": 5, "other": {"key": {}}}, 7], "key": {"list": [{"key": {}}]}})";
  const Json whole = ParseJson(text);
  Json with_raw = ParseJsonKeepingRaw(text, "list", "key");
  EXPECT_EQ(ParseJson(JsonText(with_raw)), whole);
  EXPECT_NE(with_raw, whole);
  with_raw["list"][0] = ParseRawMembers(with_raw["list"][0]);
  EXPECT_EQ(with_raw, whole);
}

TEST(Json, DeepNestingIsRefused) {
  EXPECT_THAT(ErrorOf([] { ParseJson(std::string(1'000'000, '[')); }), StartsWith("[54000]"));
}

TEST(Paths, BeneathMatchesWholeFoldersUnderAnyFileScheme) {
  EXPECT_EQ(storage::Beneath("file:/a/b/c", "file:///a/b/"), "/c");
  EXPECT_EQ(storage::Beneath("/a/bc", "/a/b"), std::nullopt);
  EXPECT_EQ(storage::RemoteScheme("s3://bucket/key"), "s3");
  EXPECT_EQ(storage::RemoteScheme("/odd/s3://name"), "");
}

}  // namespace
}  // namespace tarn::test
