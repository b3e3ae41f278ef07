// Tests that an error in a pushed-down filter is reported as the query's error, not the file's.

#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class FilterErrors : public OnBothFormats {
 protected:
  FilterErrors() {
    workspace_.Run(R"(
        CREATE TABLE t AS SELECT id::INT AS id, ['1', 'x'][id % 2 + 1] AS s, {'a': s} AS nested,
          json_object('a', s)::STRING AS text, parse_json(text) AS v FROM range(1000) r(id))");
    workspace_.Rows("COPY (FROM t) TO 'plain.parquet'");
  }

  std::string ErrorIn(const std::string& sql) {
    return ErrorOf([&] { workspace_.Rows(sql); });
  }

  Workspace workspace_{{}, GetParam()};
};

TEST_P(FilterErrors, AreAsIfTheFilterRanOutsideTheScan) {
  const std::vector<std::array<const char*, 3>> cases = {
      {"s::INT = 1", "[22018]", "'x'"},
      {"nested.a::INT = 1", "[22018]", "'x'"},
      {"v:a::INT = 1", "[22018]", "\"x\""},
      {"id::TINYINT + 0.5 > 1", "[22003]", "out of range"},
      {"id * 2147483647 % 7 = 1", "[22003]", "Overflow"},
      {"strptime(s, '%Y-%m') > '2020-01-01'", "[22000]", "Could not parse"},
      {"parse_json(s)::INT = 1", "[22032]", "x"},
      {"list_transform([s], lambda x: x::INT) = [1]", "[22018]", "'x'"}};
  for (const char* statement :
       {"SELECT id FROM t", "DELETE FROM t", "FROM CHANGES(t)", "SELECT id FROM 'plain.parquet'"}) {
    for (const auto& [condition, state, words] : cases) {
      EXPECT_THAT(ErrorIn(Format("{} WHERE {}", statement, condition)),
                  AllOf(StartsWith(state), HasSubstr(words), Not(HasSubstr(".parquet\"")),
                        Not(HasSubstr("Cannot read"))))
          << statement << " WHERE " << condition;
    }
  }
  EXPECT_EQ(workspace_.Value("SELECT count(*) FROM t WHERE TRY(s::INT) = 1"), "500");
}

TEST_P(FilterErrors, DoNotHideADamagedFile) {
  const std::string stored = workspace_.Value("SELECT replace(_file, 'file://', '') FROM t");
  for (const auto& [source, path] :
       {std::pair<std::string, std::string>("t", stored), {"'plain.parquet'", "plain.parquet"}}) {
    WriteFile(path, ReadFile(path).replace(4, 40, 40, '\xFF'));
    EXPECT_THAT(ErrorIn(Format("FROM {} WHERE TRY(s::INT) = 1 AND id % 2 = 0", source)),
                AllOf(StartsWith("[XX001] Cannot read"), HasSubstr(path)));
  }
}

INSTANTIATE_TEST_SUITE_P(, FilterErrors, testing::ValuesIn(kFormats), FormatName);

}  // namespace
}  // namespace tarn::test
