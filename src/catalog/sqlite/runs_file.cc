#include "catalog/sqlite/runs_file.h"

#include <unistd.h>

#include "base/error.h"
#include "io/storage/local/store.h"
#include "io/storage/path.h"

namespace tarn::catalog {
namespace {

constexpr int kFormatVersion = 1;

}  // namespace

RunsFile::RunsFile(const std::string& warehouse) : path_(storage::JoinPath(warehouse, "runs.db")) {}

Sqlite* RunsFile::Open(bool creates) {
  if (has_table_) return &*db_;
  if (!creates && ::access(path_.c_str(), F_OK) != 0) return nullptr;
  if (creates) storage::MakeFolders(std::string(storage::Parent(path_)));
  Sqlite& db = db_.emplace(path_);
  const int version = std::stoi(db.Query("PRAGMA user_version").at(0).at(0));
  if (version > kFormatVersion)
    Fail(sqlstate::kUnsupported, "'{}' has format version {}. It needs a newer Tarn.", path_,
         version);
  // Durability can be relaxed: a batch that a power cut erases here is recovered from its table's
  // flow state.
  db.Query("PRAGMA synchronous = NORMAL");
  if (version == 0) {
    if (!creates) return nullptr;
    Sqlite::Transaction transaction(db);
    db.Query(R"(CREATE TABLE IF NOT EXISTS runs (
        id TEXT NOT NULL UNIQUE,
        table_name TEXT NOT NULL,
        flow TEXT NOT NULL,
        started_ms INTEGER NOT NULL,
        failed INTEGER NOT NULL,
        run TEXT NOT NULL))");
    db.Query("CREATE INDEX IF NOT EXISTS by_flow ON runs (table_name, flow, started_ms)");
    db.Query(Format("PRAGMA user_version = {}", kFormatVersion).c_str());
    transaction.Commit();
  }
  has_table_ = true;
  return &db;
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
