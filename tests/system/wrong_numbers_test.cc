// Tests absurd values in each number of a table's metadata. A statement may then fail, but must
// never return or store wrong rows.

#include <ranges>

#include "support/fixture.h"
#include "support/stored_numbers.h"
#include "support/workspace.h"
#include "tarn/pipeline.h"

namespace tarn::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFolder = "/t";
constexpr int64_t kAbsurd[] = {INT64_MIN, 0, INT32_MAX, INT64_MAX};

// Whether Tarn must trust a number: another value describes another valid table, and nothing else
// in the metadata contradicts it.
bool IsTrusted(const std::string& name) {
  return name.starts_with("col-") ||  // Delta's bounds of a column
         name == "current-schema-id" || name == ".sequence_number" ||
         name == "rowIdHighWaterMark" || name == "version";  // "version" names the flow's state
}

std::string Apply(const char* events) {
  return Format(
      "AUTO CDC INTO t FROM (FROM (VALUES {}) e(id, p, v, lsn)) KEYS (id) SEQUENCE BY lsn "
      "APPLY AS DELETE WHEN v IS NULL COLUMNS id, p, v",
      events);
}

// Statements that between them advance each of a table's counters.
Lines Statements(const std::string& format) {
  return {"ALTER TABLE t ADD COLUMN later INT",
          Apply("(1, 1, 'b', 3), (3, 0, 'late', 1), (5, 1, 'new', 1)"),
          format == "iceberg" ? "ALTER TABLE t ADD PARTITION FIELD bucket(2, id)" : "ANALYZE t",
          "DELETE FROM t WHERE id = 2",
          "OPTIMIZE t",
          "VACUUM t RETAIN 0 HOURS"};
}

class WrongNumber : public OnBothFormats {
 protected:
  void SetUp() override {
    const char* delta =
        "TBLPROPERTIES ('delta.columnMapping.mode' = 'id', 'delta.enableRowTracking' = 'true', "
        "'delta.enableInCommitTimestamps' = 'true')";
    workspace_.Run(Format(
        "CREATE TABLE t (id INT, p INT, v STRING, gone INT) PARTITIONED BY (p) LOCATION '{}' {}",
        kFolder, GetParam() == std::string("delta") ? delta : ""));
    workspace_.Run(Apply("(1, 1, 'a', 1), (2, 1, 'a', 1), (3, 1, 'a', 1), (4, 1, 'a', 1)"));
    workspace_.Run("ALTER TABLE t ADD COLUMN last INT");
    workspace_.Run("INSERT INTO t VALUES (6, 0, 'a', 7, 7), (7, 0, 'a', 7, 7)");
    workspace_.Run("ALTER TABLE t DROP COLUMNS (gone, last)");
    workspace_.Run(Apply("(3, 1, NULL, 2), (4, 1, 'b', 2)"));
    workspace_.Reopen();
    fs::copy("warehouse", "kept");
    for (const storage::FileStatus& file : store_->ListFiles(kFolder))
      files_[file.path] = store_->ReadWhole(file.path);
  }

  // The edits, by path and name. In the table's JSON files, each name is edited only in the newest
  // file that has it.
  std::map<std::pair<std::string, std::string>, NumberEdit> Numbers() {
    std::map<std::pair<std::string, std::string>, NumberEdit> numbers;
    std::set<std::string> seen;
    for (const auto& [path, bytes] : std::views::reverse(files_)) {
      const bool is_avro = path.ends_with(".avro");
      const bool is_old_list = path.find("/snap-") != path.npos && path.find("-3-") == path.npos;
      if (is_old_list || (!is_avro && !path.ends_with(".json"))) continue;
      for (auto& [name, edit] : NumbersIn(bytes)) {
        if (is_avro || path.find("/_tarn/") != path.npos || seen.insert(name).second)
          numbers[{path, name}] = std::move(edit);
      }
    }
    return numbers;
  }

  void Restore() {
    workspace_.Reopen();
    fs::remove_all("warehouse");
    fs::copy("kept", "warehouse");
    for (const storage::FileStatus& file : store_->ListFiles(kFolder)) store_->Remove(file.path);
    for (const auto& [path, bytes] : files_) store_->Replace(path, bytes);
  }

  bool Succeeds(const std::function<void()>& action) {
    const std::string error = ErrorOf(action);
    EXPECT_THAT(error, testing::Not(testing::StartsWith("[XX000]")));
    return error == "no error";
  }

  // The rows, each with the number of rows that share its row id. Empty if the table is refused.
  Lines Rows() {
    Lines rows;
    Succeeds([&] {
      rows = workspace_.Rows("SELECT *, count(*) OVER (PARTITION BY _row_id) FROM t ORDER BY id");
    });
    return rows;
  }

  // The rows at the start and after each statement, until one fails. A failure must change nothing.
  std::vector<Lines> States() {
    std::vector<Lines> states = {Rows()};
    for (const char* query :
         {"FROM t.history", "FROM t.files", "FROM CHANGES(t, 2)", "DESC DETAIL t"})
      Succeeds([&] { workspace_.Rows(query); });
    for (const std::string& statement : Statements(GetParam())) {
      if (!Succeeds([&] { workspace_.Run(statement); })) {
        EXPECT_EQ(Rows(), states.back()) << statement;
        break;
      }
      states.push_back(Rows());
    }
    return states;
  }

  std::shared_ptr<MemoryStore> store_ = std::make_shared<MemoryStore>();
  Workspace workspace_{{.store = store_}, GetParam()};
  std::map<std::string, std::string> files_;
};

TEST_P(WrongNumber, NeverSpreads) {
  const std::vector<Lines> right = States();
  ASSERT_EQ(right.size(), Statements(GetParam()).size() + 1);
  ASSERT_EQ(right.back(),
            (Lines{"1 | 1 | b | NULL | 1", "4 | 1 | b | NULL | 1", "5 | 1 | new | NULL | 1",
                   "6 | 0 | a | NULL | 1", "7 | 0 | a | NULL | 1"}));
  int tried = 0;
  for (const auto& [place, edit] : Numbers()) {
    const auto& [path, name] = place;
    for (const int64_t value : kAbsurd) {
      SCOPED_TRACE(Format("{} = {} in {}", name, value, path));
      Restore();
      store_->Replace(path, edit(value));
      const std::vector<Lines> states = States();
      ++tried;
      if (states[0].empty() || IsTrusted(name)) continue;
      EXPECT_EQ(states, std::vector(right.begin(), right.begin() + std::ssize(states)));
    }
  }
  EXPECT_GT(tried, 150);
}

// The rows are not checked here, because a pipeline has to trust its checkpoint.
TEST(Damage, NoNumberOfAPipelinesCheckpointCausesAnInternalError) {
  const std::string folder = Format("{}/iceberg", kFixtureRoot);
  std::map<std::string, std::map<std::string, NumberEdit>> numbers;
  const auto whole = LoadFixture("0.1");
  for (const storage::FileStatus& file : whole->ListFiles(folder)) {
    if (file.path.find("/_tarn/") == std::string::npos || !file.path.ends_with(".json")) continue;
    for (auto& [name, edit] : NumbersIn(whole->ReadWhole(file.path)))
      numbers[name][file.path] = std::move(edit);
  }
  ASSERT_TRUE(numbers.contains("commits") && numbers.contains("modified-ms"));
  for (const auto& [name, edits] : numbers) {
    for (const int64_t value : kAbsurd) {
      const Workspace workspace;
      fs::copy(FixtureFolder("0.1") / "warehouse", "warehouse");
      const auto store = LoadFixture("0.1");
      for (const auto& [path, edit] : edits) store->Replace(path, edit(value));
      store->Replace(Format("{}/landing/2.jsonl", kFixtureRoot), R"({"id": 1, "lsn": 3})");
      for (const FlowReport& report :
           Pipeline(Database({.store = store}), {folder + ".sql"}).Run()) {
        EXPECT_FALSE(report.error && report.error->sqlstate() == sqlstate::kInternal)
            << name << " = " << value << ": " << report.error->what();
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Damage, WrongNumber, testing::ValuesIn(kFormats), FormatName);

}  // namespace
}  // namespace tarn::test
