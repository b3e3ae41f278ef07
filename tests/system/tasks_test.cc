// Tests that work split into tasks for workers gives the same result as in one process.

#include "base/text.h"
#include "support/workers.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using testing::UnorderedElementsAreArray;

class Tasks : public OnBothFormats {
 protected:
  // Applies events for keys below 3000. Every seventh event is a delete.
  Result Apply(const char* table, int lsn, const char* more = "") {
    return workspace_.Run(Format(
        "AUTO CDC INTO {0} FROM (SELECT i * {1} % 3000 AS id, i % 5 AS part, [{1}, i] AS list, "
        "{{'n': i}}::VARIANT AS doc, {1} * 10000 + i AS lsn FROM range(2000) r(i)) KEYS (id) "
        "APPLY AS DELETE WHEN lsn % 7 = 0 SEQUENCE BY lsn {2}",
        table, lsn, more));
  }

  Lines ReadInParts(const std::string& query, int count, size_t* tasks_made = nullptr) {
    const std::vector<std::string> tasks = workspace_.session().Split(query, count);
    EXPECT_LE(tasks.size(), count);
    if (tasks_made != nullptr) *tasks_made = tasks.size();
    Lines rows;
    for (const std::string& task : tasks) {
      Result result = stranger_.ReadTask(task);
      std::ranges::move(RowsOf(result), std::back_inserter(rows));
    }
    return rows;
  }

  Lines Sorted(const std::string& relation) {
    return workspace_.Rows(Format("SELECT COLUMNS(*)::STRING FROM {} ORDER BY ALL", relation));
  }

  Workspace workspace_{{}, GetParam()};
  Session stranger_ = Stranger();
};

INSTANTIATE_TEST_SUITE_P(Both, Tasks, testing::ValuesIn(kFormats), FormatName);

TEST_P(Tasks, ThoseThatRunTwiceChangeNoRowTwice) {
  for (const char* type : {"", "STORED AS SCD TYPE 2"}) {
    for (const int lsn : {7, 1, 11, 2}) {
      workspace_.session().Use(std::nullopt);
      auto here = Apply("here", lsn, type).counts();
      workspace_.session().Use(SomeWorkers(2));
      auto there = Apply("there", lsn, type).counts();
      here.erase("version");
      there.erase("version");
      EXPECT_EQ(there, here);
    }
    EXPECT_EQ(Sorted("there"), Sorted("here"));
    const char* feed = "(SELECT *, _change_type FROM CHANGES({}))";
    EXPECT_EQ(Sorted(FormatArgs(feed, fmt::make_format_args("there"))),
              Sorted(FormatArgs(feed, fmt::make_format_args("here"))));
    workspace_.Run("OPTIMIZE there");
    EXPECT_EQ(Sorted("there"), Sorted("here"));
    workspace_.Run("DROP TABLE here PURGE");
    workspace_.Run("DROP TABLE there PURGE");
  }
}

TEST_P(Tasks, AFailureLeavesTheTableAndItsFolderAsTheyWere) {
  workspace_.Run("CREATE TABLE t (id INT, v INT NOT NULL)");
  const std::set<std::string> files = StoredFiles();
  const auto error_with = [&](const Workers& workers) {
    workspace_.session().Use(workers);
    return ErrorOf([&] {
      workspace_.Run(
          "AUTO CDC INTO t FROM (SELECT i AS id, nullif(i, 999) AS v, 1 AS lsn FROM range(1000) "
          "r(i)) KEYS (id) SEQUENCE BY lsn COLUMNS id, v");
    });
  };
  EXPECT_THAT(error_with(SomeWorkers()), StartsWith("[23502]"));
  EXPECT_THAT(error_with({2, [](const Lines&) -> Lines { throw Error("58030", "lost"); }}),
              HasSubstr("lost"));
  EXPECT_THAT(error_with({2, [](const Lines&) { return Lines(); }}),
              HasSubstr("0 replies to 2 tasks"));
  EXPECT_THAT(error_with({2, [](const Lines&) { return Lines{"a", "b"}; }}),
              HasSubstr("the same version"));
  EXPECT_EQ(StoredFiles(), files);
  EXPECT_THAT(ErrorOf([&] { stranger_.RunTask("nonsense"); }),
              StartsWith("[22023] This is not a task"));
}

TEST_P(Tasks, CompactionIsSharedByPartition) {
  workspace_.Run("CREATE TABLE t (id INT, part INT) PARTITIONED BY (part)");
  for (int i = 0; i < 3; ++i) workspace_.Run("INSERT INTO t SELECT i, i % 6 FROM range(600) r(i)");
  workspace_.Run("DELETE FROM t WHERE id < 100");
  const Lines before = Sorted("t");
  std::vector<size_t> rounds;
  workspace_.session().Use(Workers{3, [&](const Lines& tasks) {
                                     rounds.push_back(tasks.size());
                                     return SomeWorkers().run(tasks);
                                   }});
  workspace_.Run("OPTIMIZE t");
  EXPECT_THAT(rounds, ElementsAre(testing::AllOf(testing::Ge(2), testing::Le(3))));
  EXPECT_EQ(workspace_.Value("SELECT count(DISTINCT _file) FROM t"), "6");
  EXPECT_EQ(Sorted("t"), before);
}

TEST_P(Tasks, ThePartsOfAScanOrAFeedAreItsRows) {
  for (const int lsn : {1, 2, 7}) Apply("t", lsn);
  workspace_.Run("DELETE FROM t WHERE part = 1");
  const bool is_delta = GetParam() == std::string("delta");
  if (is_delta)
    workspace_.Run("ALTER TABLE t SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')");
  workspace_.Run("ALTER TABLE t RENAME COLUMN part TO piece");
  const std::string order = is_delta ? "_commit_version" : "_change_ordinal";
  for (const std::string& query : Lines{
           "FROM t", "SELECT t.id, _pos, doc:n FROM t WHERE piece IN (0, 2)", "SELECT 1 FROM t",
           "SELECT x.a FROM t x(a) WHERE a < 9", "FROM t WHERE false", "FROM t WHERE id IS NULL",
           "SELECT *, _change_type, " + order + " FROM CHANGES(t)",
           "FROM CHANGES(t) WITH ('include_metadata_columns' = ['_change_type']) WHERE id < 50"}) {
    Lines whole = workspace_.Rows(query);
    std::ranges::sort(whole);
    for (const int count : {1, 2, 100}) {
      Lines parts = ReadInParts(query, count);
      std::ranges::sort(parts);
      EXPECT_EQ(parts, whole) << query << " in " << count;
    }
  }
}

TEST_P(Tasks, AScanIsOfTheFilesThatMayMatchAsTheyWereInTheSessionsZone) {
  workspace_.Run("SET TimeZone = 'Asia/Tokyo'");
  workspace_.Run("CREATE TABLE t (id INT, seen TIMESTAMPTZ)");
  for (int i = 0; i < 4; ++i) workspace_.Run(Format("INSERT INTO t VALUES ({}, '2026-01-01')", i));
  size_t count = 0;
  EXPECT_THAT(ReadInParts("SELECT id, seen::DATE FROM t WHERE id >= 1 + 1", 9, &count),
              UnorderedElementsAreArray({"2 | 2026-01-01", "3 | 2026-01-01"}));
  EXPECT_EQ(count, 2);
  const std::string task = workspace_.session().Split("SELECT id FROM t", 1).at(0);
  workspace_.Run("DELETE FROM t");
  Result result = stranger_.ReadTask(task);
  EXPECT_EQ(RowsOf(result).size(), 4);
}

TEST_P(Tasks, AQueryWhosePartsWouldNotAddUpIsRefused) {
  workspace_.Run("CREATE TABLE t AS SELECT 1 AS id");
  workspace_.Run("CREATE VIEW v AS SELECT id + 1 AS id FROM t");
  WriteFile("a.csv", "id\n1\n");
  for (const char* query :
       {"SELECT count(*) FROM t", "SELECT DISTINCT id FROM t", "FROM t LIMIT 1",
        "FROM t ORDER BY id", "SELECT row_number() OVER () FROM t", "FROM t, t u",
        "FROM t WHERE id IN (FROM t)", "FROM v", "FROM t USING SAMPLE 1", "FROM t TABLESAMPLE 1",
        "FROM t UNION FROM t", "FROM 'a.csv'", "FROM t.files", "FROM t GROUP BY id",
        "WITH t AS (SELECT 2) FROM t", "SELECT 1", "DELETE FROM t"}) {
    EXPECT_THAT(ErrorOf([&] { workspace_.session().Split(query, 2); }),
                StartsWith("[0A000] To be split"))
        << query;
  }
}

}  // namespace
}  // namespace tarn::test
