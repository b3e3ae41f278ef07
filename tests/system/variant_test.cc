// Tests the variant encoding, and round trips of random documents through JSON and shredding.

#include <rapidcheck.h>

#include "base/text.h"
#include "encoding/parquet/footer.h"
#include "encoding/variant/json_parser.h"
#include "fuzz/targets.h"
#include "support/generators.h"
#include "support/variants.h"

namespace tarn::test {
namespace {

// A random JSON document, compact and with sorted keys, as Tarn prints it. There are few keys and
// types, so that fields are worth shredding.
std::string Document(int depth) {
  const Lines keys = {"", "Id", "a", "b c", "id", "typed_value", "value", "é"};
  const Lines scalars = Split(
      R"(null true false 0 -1 127 128 -32769 2147483648 -9223372036854775808 9223372036854775808 )"
      R"(1.5 1.50 -0.001 12345678901.25 0.12345678901234567890123456789012345678 1e+100 "" "1" )"
      R"("é\n\"\\\u0000" "𝄞")",
      ' ');
  const int kind = Below(depth == 0 ? 4 : 10);
  if (kind == 0) return std::to_string(*rc::gen::arbitrary<int64_t>());
  if (kind == 1) return '"' + std::string(Below(4) == 0 ? Below(300) : 1, 'x') + '"';
  if (kind < 4) return *rc::gen::elementOf(scalars);
  Lines parts;
  if (kind == 4) {
    parts.resize(depth == 1 && Below(20) == 0 ? 300 : Below(4));
    for (std::string& part : parts) part = Document(depth - 1);
    return "[" + Join(parts, ",") + "]";
  }
  for (const std::string& key : keys) {
    if (Below(2) == 0) parts.push_back(Format("\"{}\":{}", key, Document(Below(depth))));
  }
  return "{" + Join(parts, ",") + "}";
}

TEST(Variant, JsonComesBackAsItWas) {
  EXPECT_TRUE(rc::check([] {
    const std::string text = Document(4);
    RC_ASSERT(JsonOf(Encoded(text)) == text);
    const auto parsed = nlohmann::json::parse(text);
    RC_ASSERT(nlohmann::json::parse(JsonOf(Encoded(parsed.dump(2, ' ', true)))) == parsed);
  }));
}

TEST(Variant, DamagedJsonIsTakenJustWhenItIsStillJson) {
  EXPECT_TRUE(rc::check([] {
    const std::string whole = Document(2);
    for (size_t at = 0; at < std::min<size_t>(whole.size(), 100); ++at) {
      std::string text = whole;
      text.replace(at, Below(2), Below(2),
                   *rc::gen::elementOf(std::string("[]{}:,\" \n\t0.-\xff")));
      const std::string error = ErrorOf([&] { Encoded(text); });
      if (error.find("given twice") != std::string::npos) continue;
      RC_ASSERT((error == "no error") == nlohmann::json::accept(text));
      fuzz::Variant(text);
    }
  }));
}

TEST(Variant, EarlierDocumentsChangeNothing) {
  const Lines texts = Split(
      R"({"a":1} {"ab":1} {"a\"b":1} {"a"b":1} {"a\\":1} {"a\":1} {"":1} {"a":1,"a":2} {"a" {"a": )"
      R"({"thirteen_long":1} {"thirteen_lonG":1} {"fourteen_long.":1} {"fourteen_long."1} )"
      "{\"\\t\":1} {\"\t\":1} {\"a\"\t:1}",
      ' ');
  variant::Builder builder;
  variant::JsonParser parser;
  for (const std::string& first : texts) {
    for (const std::string& second : texts) {
      for (const std::string& text : {first, second}) {
        std::string alone;
        std::string after;
        EXPECT_EQ(ErrorOf([&] { alone = Encoded(text); }), ErrorOf([&] {
                    builder.Start();
                    parser.Parse(text, variant::Depth(10), builder);
                    after = std::string(builder.Finish()).append(builder.bytes());
                  }));
        EXPECT_EQ(alone, after) << first << " then " << second;
      }
    }
  }
}

TEST(Variant, DamageIsAnErrorOrAnotherVariant) {
  EXPECT_TRUE(rc::check([] {
    const std::string whole = Encoded(Document(3));
    for (size_t at = 0; at < std::min<size_t>(whole.size(), 200); ++at) {
      RC_ASSERT(
          ErrorOf([&] { JsonOf(whole.substr(0, at)); }).starts_with("[22023] Malformed variant"));
      std::string bytes = whole;
      bytes[at] = static_cast<char>(Below(256));
      fuzz::Variant(bytes);
    }
  }));
}

TEST(Variant, ShreddingChangesNoValueAndNoPath) {
  Workspace workspace;
  EXPECT_TRUE(rc::check([&] {
    Lines documents(1 + Below(8));
    Lines rows;
    for (std::string& document : documents) {
      document = Document(3);
      rows.push_back(Format("(parse_json('{}'))", document));
    }
    const std::string shredding = *rc::gen::element<std::string>(
        "auto", "$.a", "$.Id, $.id, $.a.a, $.a.value", R"($.typed_value.é, $["b c"])");
    workspace.Run(Format("COPY (FROM (VALUES {}) t(v)) TO 'v.parquet' (shredding '{}')",
                         Join(rows, ", "), shredding));
    RC_ASSERT(workspace.Rows("FROM 'v.parquet'") == documents);
    const std::string paths =
        "SELECT v:a, v:id, v:a.a, v:a[0], try_cast(v:Id AS INT), try_variant_get(v, '$.a', "
        "'string'), try_variant_get(v, '$.a.value', 'double'), try_variant_get(v, '$.id', "
        "'bigint') FROM ";
    RC_ASSERT(workspace.Rows(paths + "'v.parquet'") ==
              workspace.Rows(Format("{} (VALUES {}) t(v)", paths, Join(rows, ", "))));
  }));
}

TEST(Variant, KeysOutOfOrderDoNotClaimToBeSortedAndFieldsAreInOrder) {
  EXPECT_EQ(ToHex(Encoded(R"({"z": 1, "m": 2})")),
            "01020001027a6d"
            "02020100020004"
            "0c010c02");
}

TEST(Variant, ValuesMayLieInAnotherOrderThanTheirKeys) {
  // The value of b, a long string, comes first.
  const std::string parts =
      "{metadata: unhex('11020001026162'), value: unhex('020200010400060d78797a0c07')}";
  EXPECT_EQ(Workspace().Value(Format("SELECT v, v:a, v:b FROM (SELECT {}::VARIANT AS v)", parts)),
            R"({"a":7,"b":"xyz"} | 7 | "xyz")");
}

std::string Outline(const parquet::Node& node) {
  Lines parts;
  for (const parquet::Node& child : node.children) parts.push_back(Outline(child));
  return Format("{}{}{}{}", node.name(), node.is_required() ? "!" : "",
                node.is_variant() ? " VARIANT" : "",
                parts.empty() ? "" : "(" + Join(parts, ", ") + ")");
}

TEST(Variant, FilesHaveTheGroupsThatTheSpecificationAsksFor) {
  Workspace workspace;
  const auto written = [&](const char* shredding) {
    workspace.Run(
        Format("COPY (SELECT {{a: {{b: 1}}}}::VARIANT AS v, [1::VARIANT] AS l) TO 'v.parquet' "
               "(shredding '{}')",
               shredding));
    return parquet::ReadSchema(ReadFile("v.parquet")).children;
  };
  EXPECT_EQ(Outline(written("none").at(0)), "v VARIANT(metadata!, value!)");
  EXPECT_EQ(Outline(written("none").at(1)), "l(list(element VARIANT(metadata!, value!)))");
  EXPECT_EQ(
      Outline(written("$.a.b").at(0)),
      "v VARIANT(metadata!, value, typed_value(a!(value, typed_value(b!(value, typed_value)))))");
}

}  // namespace
}  // namespace tarn::test
