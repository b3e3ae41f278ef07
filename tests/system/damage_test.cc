// Tests tables with a file that is missing, truncated or overwritten.

#include "base/json.h"
#include "encoding/parquet/footer.h"
#include "io/storage/path.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// Applies `edit` to each of the table's metadata files, oldest first.
void EditMetadata(const std::function<void(Json&)>& edit) {
  for (const std::string& path : FilesUnder("warehouse/default")) {
    if (!path.ends_with(".metadata.json")) continue;
    Json metadata = ParseJson(ReadFile(path));
    edit(metadata);
    WriteFile(path, metadata.dump());
  }
}

void EditFirstCommit(std::string_view old_text, std::string_view new_text) {
  const std::string path = Format("warehouse/default/t/_delta_log/{:020}.json", 0);
  std::string entry = ReadFile(path);
  WriteFile(path, entry.replace(entry.find(old_text), old_text.size(), new_text));
}

// Damages each file of a new table in several ways, and returns how many files a query needs.
int DamageEachFile(const char* clauses) {
  Workspace workspace;
  workspace.Run(
      Format("CREATE TABLE t {} AS SELECT range AS id, 'v' || range AS v FROM range(50)", clauses));
  workspace.Run("DELETE FROM t WHERE id = 7");
  workspace.Run("VACUUM t RETAIN 0 HOURS");
  const std::string query = "SELECT count(DISTINCT v), sum(id) FROM t";
  int noticed = 0;
  for (const std::string& path : FilesUnder("warehouse/default")) {
    const std::string bytes = ReadFile(path);
    std::filesystem::remove(path);
    workspace.Reopen();  // A loaded table would not read its metadata again.
    const bool is_needed = ErrorOf([&] { workspace.Rows(query); }) != "no error";
    const std::string noise(bytes.size(), '\xAB');
    std::vector<std::optional<std::string>> forms = {
        std::nullopt, "", bytes.substr(0, 10), noise,
        bytes.substr(0, 4) + noise.substr(12) + bytes.substr(bytes.size() - 8)};
    // What follows a deletion vector in its file is not read.
    if (!path.ends_with(".puffin"))
      forms.insert(forms.end(),
                   {bytes.substr(0, bytes.size() / 2), bytes.substr(0, bytes.size() - 1)});
    for (size_t i = 0; is_needed && i < forms.size(); ++i) {
      if (forms[i]) WriteFile(path, *forms[i]);
      // Nothing records a missing checkpoint, so the error names the commit that it replaced.
      const bool is_unlisted = i < 2 && path.ends_with(".checkpoint.parquet");
      EXPECT_THAT(ErrorOf([&] { workspace.Rows(query); }),
                  AllOf(HasSubstr(is_unlisted ? "_delta_log/" : storage::FileName(path)),
                        Not(StartsWith("[XX000]"))))
          << "form " << i;
    }
    noticed += is_needed ? 1 : 0;
    WriteFile(path, bytes);
    EXPECT_EQ(workspace.Value(query), "49 | 1218");
  }
  return noticed;
}

TEST(Damage, IsNamedAndTheSessionLivesOnInIceberg) {
  // Metadata, a list, two manifests, two data files and the deletes.
  EXPECT_EQ(DamageEachFile("PARTITIONED BY (bucket(2, id))"), 7);
  EXPECT_EQ(DamageEachFile("PARTITIONED BY (bucket(2, id)) TBLPROPERTIES ('format-version' = '2')"),
            7);
}

TEST(Damage, ATotalThatCannotBeRightIsNotCarriedOn) {
  Workspace workspace;
  workspace.Run("CREATE TABLE t AS FROM range(2)");
  EditMetadata([](Json& metadata) {
    metadata["snapshots"][0]["summary"]["total-records"] = std::to_string(INT64_MAX);
  });
  Database().Connect().Execute("INSERT INTO t VALUES (2)");
  EXPECT_EQ(workspace.Rows("SELECT summary['total-records'], summary['total-data-files'] "
                           "FROM t.snapshots WHERE parent_id IS NOT NULL"),
            Lines{"NULL | 2"});
}

TEST(Damage, ACountOfRowsThatCannotBeRightIsRefused) {
  Workspace workspace;
  workspace.Run("CREATE TABLE t USING delta AS FROM range(2)");
  EditFirstCommit(R"(numRecords\":2)", R"(numRecords\":999999999992)");
  EXPECT_THAT(ErrorOf([] { Database().Connect().Execute("DELETE FROM t WHERE range = 1"); }),
              HasSubstr("a file is said to have 999999999992 rows"));
}

TEST(Damage, RowIdsDoNotWrapAround) {
  Workspace workspace;
  workspace.Run(
      "CREATE TABLE t USING delta TBLPROPERTIES ('delta.enableRowTracking' = 'true') "
      "AS FROM range(2)");
  EditFirstCommit(R"(WaterMark\":1)", R"(WaterMark\":9223372036854775807)");
  EXPECT_THAT(ErrorOf([] { Database().Connect().Execute("INSERT INTO t VALUES (2)"); }),
              HasSubstr("rowIdHighWaterMark is 9223372036854775807"));
}

TEST(Damage, ACounterThatWasSetBackGivesNoNumberTwice) {
  Workspace workspace;
  workspace.Run("CREATE TABLE t PARTITIONED BY (a) AS SELECT 1 AS a, 2 AS gone");
  workspace.Run("ALTER TABLE t DROP COLUMN gone");
  EditMetadata([](Json& metadata) {
    metadata.update({{"last-column-id", 1},
                     {"last-partition-id", 999},
                     {"last-sequence-number", 0},
                     {"next-row-id", 0}});
  });
  workspace.Reopen();
  workspace.Run("ALTER TABLE t ADD COLUMN b INT");
  workspace.Run("ALTER TABLE t ADD PARTITION FIELD b");
  workspace.Run("INSERT INTO t VALUES (3, 4)");
  EXPECT_EQ(workspace.Rows("SELECT *, _row_id, _last_updated_sequence_number FROM t ORDER BY a"),
            (Lines{"1 | NULL | 0 | 1", "3 | 4 | 1 | 2"}));
  Json newest;
  EditMetadata([&](Json& metadata) { newest = metadata; });
  EXPECT_EQ(newest["partition-specs"][1]["fields"][1]["field-id"], 1001);
}

// The specification allows a field id of 0, though Iceberg's own libraries start at 1.
TEST(Damage, AColumnWithTheIdZeroIsNotGivenAnother) {
  Workspace workspace;
  workspace.Run("CREATE TABLE t (a INT, b INT)");
  EditMetadata([](Json& metadata) { metadata["schemas"][0]["fields"][0]["id"] = 0; });
  workspace.Reopen();
  workspace.Run("INSERT INTO t VALUES (1, 2), (3, 4)");
  workspace.Run("UPDATE t SET b = 5 WHERE a = 3");
  EXPECT_THAT(ErrorOf([&] { workspace.Run("ALTER TABLE t ADD COLUMN c INT"); }),
              HasSubstr("Column 'a' of lake.default.t has the field id 0"));
  EXPECT_EQ(workspace.Rows("FROM t ORDER BY a"), (Lines{"1 | 2", "3 | 5"}));
}

TEST(Damage, AFileWithMoreRowsThanItsCountIsReadButNotDropped) {
  Workspace workspace;
  workspace.Run("CREATE TABLE t USING delta AS FROM range(3)");
  EditFirstCommit(R"(numRecords\":3)", R"(numRecords\":1)");
  workspace.Reopen();
  EXPECT_THAT(ErrorOf([&] { workspace.Run("DELETE FROM t WHERE range = 0"); }),
              HasSubstr(".parquet': it has 3 rows, but should have 1"));
  workspace.Run("CREATE OR REPLACE TABLE t USING delta AS FROM t");
  workspace.Run("DELETE FROM t WHERE range = 0");
  EXPECT_EQ(workspace.Rows("FROM t"), (Lines{"1", "2"}));
}

TEST(Damage, AParquetSchemaOfNumbersIsRefused) {
  using namespace std::string_view_literals;
  EXPECT_THAT(ErrorOf([] { parquet::ReadSchema("\x29\x14\x02\x00\x04\x00\x00\x00PAR1"sv); }),
              HasSubstr("not a list of elements"));
}

TEST(Damage, IsNamedAndTheSessionLivesOnInDelta) {
  // A checkpoint, a data file and the deletes.
  EXPECT_EQ(DamageEachFile(
                "USING delta TBLPROPERTIES ('delta.logRetentionDuration' = 'interval 0 hours')"),
            3);
}

}  // namespace
}  // namespace tarn::test
