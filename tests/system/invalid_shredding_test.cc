// Tests that shredded variants that Parquet's VariantShredding.md forbids are refused.

#include "encoding/parquet/footer.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// Variant metadata with the keys a and b.
constexpr const char* kMetadata = "unhex('11020001026162')";
constexpr const char* kMacros[] = {"no_value() AS NULL::BLOB",
                                   "one() AS unhex('0c01')",
                                   "object_a() AS unhex('02010000020c01')",
                                   "object_b() AS unhex('02010100020c01')",
                                   "empty_array() AS unhex('030000')",
                                   "field(typed) AS {value: no_value(), typed_value: typed}"};

// Reads each file twice: as a plain file with the VARIANT annotation, and as a table's data file
// without the annotation.
class InvalidShredding : public testing::Test {
 protected:
  InvalidShredding() {
    for (const char* macro : kMacros) workspace_.Run(Format("CREATE TEMP MACRO {}", macro));
    workspace_.Run("CREATE TABLE t USING delta AS SELECT 1::VARIANT AS v");
    table_file_ = workspace_.Value("SELECT _file FROM t");
  }

  void Write(const std::string& value, const std::string& typed) {
    workspace_.Run(
        Format("COPY (SELECT {{metadata: {}, value: {}, typed_value: {}}} AS v) TO 'v.parquet'",
               kMetadata, value, typed));
    std::string bytes = ReadFile("v.parquet");
    WriteFile(table_file_, bytes);
    parquet::AmendTail(bytes, [](parquet::Node& root) {
      root.children[0].SetVariant(true);
      return true;
    });
    WriteFile("v.parquet", bytes);
  }

  void ExpectRefused(const std::string& value, const std::string& typed, const char* cause,
                     const Lines& paths = {"v:a", "v:b"}) {
    Write(value, typed);
    for (const char* source : {"'v.parquet'", "t"}) {
      Lines queries = {Format("FROM {}", source)};
      for (const std::string& path : paths) {
        queries.push_back(Format("SELECT {} FROM {}", path, source));
        queries.push_back(Format("SELECT 1 FROM {} WHERE {}::BIGINT = 1", source, path));
      }
      for (const std::string& query : queries) {
        EXPECT_THAT(
            ErrorOf([&] { workspace_.Rows(query); }),
            AllOf(StartsWith("[22023] Malformed variant"), HasSubstr(cause), HasSubstr(".parquet")))
            << query << " with " << value << " and " << typed;
      }
    }
  }

  Workspace workspace_;
  std::string table_file_;
};

TEST_F(InvalidShredding, AValidFileOfTheSameMakeIsRead) {
  Write("object_b()", "{a: field(7)}");
  for (const char* source : {"'v.parquet'", "t"}) {
    EXPECT_EQ(workspace_.Value(Format("FROM {}", source)), R"({"a":7,"b":1})");
    EXPECT_EQ(workspace_.Value(Format("SELECT v:a, v:b FROM {} WHERE v:a::INT = 7", source)),
              "7 | 1");
  }
}

TEST_F(InvalidShredding, ATypeThatIsNotListedIsRefused) {
  for (const char* typed :
       {"TIMESTAMP_MS '2024-01-01'", "TIMETZ '10:00:00+00'", "TIME_NS '10:00:00'", "7::UINTEGER",
        "INTERVAL 1 DAY", "'1'::JSON", "MAP {'a': 1}"}) {
    ExpectRefused("no_value()", typed, "'v.typed_value' has a type");
    ExpectRefused("no_value()", Format("{{a: field({})}}", typed),
                  "'v.typed_value.a.typed_value' has a type");
  }
}

TEST_F(InvalidShredding, AGroupOfOtherPartsIsRefused) {
  ExpectRefused("no_value()", "{a: 7}", "'v.typed_value.a' is not a group");
  ExpectRefused("no_value()", "[7]", "'v.typed_value.list.element' is not a group");
  ExpectRefused("no_value()", "{a: {typed_value: 7, other: 1}}", "is not part of a variant");
}

TEST_F(InvalidShredding, AShreddedFieldInTheValueIsRefused) {
  ExpectRefused("object_a()", "{a: field(7)}", "'a'");
  ExpectRefused("object_a()", "{a: field(NULL::INT)}", "'a' is also in its object's value");
  ExpectRefused("no_value()", "{b: {value: object_a(), typed_value: {a: field(7)}}}", "'a'",
                {"v:b.a"});
}

TEST_F(InvalidShredding, AValueInBothPartsIsRefused) {
  ExpectRefused("object_a()", "7", "both shredded and not");
  ExpectRefused("empty_array()", "[field(7)]", "both shredded and not", {"v:[0]"});
  ExpectRefused("no_value()", "{a: {value: one(), typed_value: 7}}", "both shredded and not",
                {"v:a", "v:a.b"});
  ExpectRefused("one()", "{a: field(7)}", "not an object has shredded fields");
  ExpectRefused("one()", "{a: field(NULL::INT)}", "not an object has shredded fields");
}

TEST_F(InvalidShredding, AContainerThatShouldBeShreddedIsRefused) {
  ExpectRefused("object_a()", "CASE WHEN false THEN {a: field(7)} END", "an object is in a value");
  ExpectRefused("empty_array()", "CASE WHEN false THEN [field(7)] END", "an array is in a value",
                {"v:[0]"});
}

}  // namespace
}  // namespace tarn::test
