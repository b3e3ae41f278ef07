#include "support/recreate_check.h"

#include "base/text.h"

namespace tarn::test {
namespace {

// Each table's quoted name, and a hash that finds its rows in information_schema.columns.
constexpr const char* kTables = R"(
  SELECT array_to_string(list_transform(
           [table_catalog] || string_split(table_schema, '.') || [table_name],
           lambda part: '"' || replace(part, '"', '""') || '"'), '.'),
         hash(table_catalog, table_schema, table_name)
  FROM information_schema.tables WHERE table_type = 'BASE TABLE')";

// Everything that SQL shows of a table's definition, except what depends on its folder or history.
Lines Definition(Workspace& workspace, const std::string& name, const std::string& hash) {
  Lines lines;
  for (const std::string& sql :
       {"DESC EXTENDED " + name, "SHOW TBLPROPERTIES " + name, "SHOW CREATE TABLE " + name,
        "SELECT column_name, is_nullable, column_default FROM information_schema.columns WHERE "
        "hash(table_catalog, table_schema, table_name) = " +
            hash + " ORDER BY ordinal_position"}) {
    std::ranges::move(workspace.Rows(sql), std::back_inserter(lines));
  }
  std::erase_if(lines, [](const std::string& line) {
    return std::ranges::any_of(
        std::array{"Location |", "Statistics |", "Table Properties |",
                   "delta.columnMapping.maxColumnId", "delta.rowTracking.materialized",
                   "delta.inCommitTimestampEnablement", "delta.enableDeletionVectors | false"},
        [&](const char* start) { return line.starts_with(start); });
  });
  return lines;
}

}  // namespace

void CheckTablesCanBeMadeAgain(Workspace& workspace) {
  workspace.Reopen();
  for (const std::string& row : workspace.Rows(kTables)) {
    const std::string name = row.substr(0, row.rfind(" | "));
    const std::string hash = row.substr(row.rfind(' '));
    const std::string statement = workspace.Value("SHOW CREATE TABLE " + name);
    SCOPED_TRACE(statement);
    const Lines before = Definition(workspace, name, hash);
    workspace.Run("DROP TABLE " + name);
    ASSERT_EQ(ErrorOf([&] { workspace.Run(statement); }), "no error");
    EXPECT_EQ(Definition(workspace, name, hash), before);
  }
}

}  // namespace tarn::test
