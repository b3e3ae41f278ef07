#include "catalog/sqlite/runs_file.h"

#include "io/storage/path.h"

namespace tarn::catalog {

RunsFile::RunsFile(const std::string& warehouse)
    : VersionedFile(storage::JoinPath(warehouse, "runs.db"), /*version=*/1,
                    {R"(CREATE TABLE IF NOT EXISTS runs (
                          id TEXT NOT NULL UNIQUE,
                          table_name TEXT NOT NULL,
                          flow TEXT NOT NULL,
                          started_ms INTEGER NOT NULL,
                          failed INTEGER NOT NULL,
                          run TEXT NOT NULL))",
                     "CREATE INDEX IF NOT EXISTS by_flow ON runs (table_name, flow, started_ms)"}) {
}

std::vector<std::string> RunsFile::TableNames() {
  std::vector<std::string> names;
  if (Sqlite* db = Open(false)) {
    for (Sqlite::Row& row : db->Query("SELECT DISTINCT table_name FROM runs"))
      names.push_back(std::move(row[0]));
  }
  return names;
}

void RunsFile::EraseErrors() {
  Sqlite* db = Open(false);
  if (db == nullptr) return;
  db->Query("UPDATE runs SET run = json_set(run, '$.error', ?) WHERE failed",
            {"REORG has erased this message."});
  db->Query("VACUUM");  // Otherwise the file's free pages would keep the old messages.
}

}  // namespace tarn::catalog
