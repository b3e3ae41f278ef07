#include "catalog/sqlite/progress_file.h"

#include "io/storage/path.h"

namespace tarn::catalog {

ProgressFile::ProgressFile(const std::string& warehouse)
    : file_(storage::JoinPath(warehouse, "progress.db"), /*version=*/1,
            {R"(CREATE TABLE IF NOT EXISTS flows (
                  table_name TEXT NOT NULL,
                  flow TEXT NOT NULL,
                  progress TEXT NOT NULL,
                  PRIMARY KEY (table_name, flow)))",
             R"(CREATE TABLE IF NOT EXISTS files (
                  number INTEGER PRIMARY KEY AUTOINCREMENT,
                  source TEXT NOT NULL,
                  entry TEXT NOT NULL,
                  UNIQUE (source, entry)))"}) {}

std::optional<std::string> ProgressFile::FindProgress(const FlowKey& flow) {
  Sqlite* db = file_.Open(false);
  if (db == nullptr) return std::nullopt;
  const std::vector<Sqlite::Row> rows = db->Query(
      "SELECT progress FROM flows WHERE table_name = ? AND flow = ?", {flow.first, flow.second});
  return rows.empty() ? std::nullopt : std::optional(rows[0][0]);
}

void ProgressFile::SaveProgress(const std::map<FlowKey, std::string>& progress) {
  Sqlite& db = *file_.Open(true);
  Sqlite::Transaction transaction(db);
  for (const auto& [flow, text] : progress)
    db.Query("INSERT OR REPLACE INTO flows VALUES (?, ?, ?)", {flow.first, flow.second, text});
  transaction.Commit();
}

std::map<int64_t, std::string> ProgressFile::Files(const std::string& source) {
  std::map<int64_t, std::string> files;
  if (Sqlite* db = file_.Open(false)) {
    for (Sqlite::Row& row : db->Query("SELECT number, entry FROM files WHERE source = ?", {source}))
      files[std::stoll(row[0])] = std::move(row[1]);
  }
  return files;
}

std::vector<int64_t> ProgressFile::AddFiles(const std::string& source,
                                            std::span<const std::string> entries) {
  // Another process may have added the entry. The update only makes RETURNING give its row.
  constexpr const char* kAdd = R"(INSERT INTO files (source, entry) VALUES (?, ?)
      ON CONFLICT DO UPDATE SET source = source RETURNING number)";
  Sqlite& db = *file_.Open(true);
  Sqlite::Transaction transaction(db);
  std::vector<int64_t> numbers;
  for (const std::string& entry : entries)
    numbers.push_back(std::stoll(db.Query(kAdd, {source, entry}).at(0).at(0)));
  transaction.Commit();
  return numbers;
}

void ProgressFile::RemoveFiles(std::span<const int64_t> numbers) {
  Sqlite& db = *file_.Open(true);
  Sqlite::Transaction transaction(db);
  for (const int64_t number : numbers)
    db.Query("DELETE FROM files WHERE number = ?", {std::to_string(number)});
  transaction.Commit();
}

}  // namespace tarn::catalog
