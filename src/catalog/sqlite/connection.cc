#include "catalog/sqlite/connection.h"

#include <sqlite3.h>

#include <cerrno>

#include "base/error.h"
#include "catalog/sqlite/vfs.h"

namespace tarn::catalog {
namespace {

constexpr int kBusyTimeoutMs = 60'000;

// Also checks errno, because SQLite reports SQLITE_FULL only if a write to an open file gets
// ENOSPC.
bool LacksSpace(sqlite3* db) {
  const int code = sqlite3_errcode(db);
  const int error = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(db) : 0;
  return code == SQLITE_FULL || error == ENOSPC || error == EDQUOT || error == EFBIG;
}

std::string_view StateOf(sqlite3* db) {
  if (LacksSpace(db)) return sqlstate::kDiskFull;
  switch (sqlite3_errcode(db)) {
    case SQLITE_READONLY:
    case SQLITE_PERM:
      return sqlstate::kPermission;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return sqlstate::kCorrupt;
    default:
      return sqlstate::kIo;
  }
}

}  // namespace

void Sqlite::Close::operator()(sqlite3* db) const { sqlite3_close(db); }

Sqlite::Sqlite(const std::string& path) : path_(path) {
  sqlite3* db = nullptr;
  const int code =
      sqlite3_open_v2(path.c_str(), &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, SqliteVfs());
  db_.reset(db);
  if (code != SQLITE_OK) FailLast();
  sqlite3_busy_timeout(db, kBusyTimeoutMs);
  // With a rollback journal, only EXTRA makes the commit itself survive a power cut.
  Query("PRAGMA synchronous = EXTRA");
}

void Sqlite::FailLast() const {
  Fail(StateOf(db_.get()), "Cannot use the catalog '{}': {}", path_, sqlite3_errmsg(db_.get()));
}

std::vector<Sqlite::Row> Sqlite::Query(const char* sql, Parameters parameters) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(db_.get(), sql, -1, &prepared, nullptr) != SQLITE_OK) FailLast();
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement(prepared,
                                                                             sqlite3_finalize);
  int index = 0;
  for (const std::optional<std::string>& parameter : parameters) {
    ++index;
    if (parameter && sqlite3_bind_text64(prepared, index, parameter->data(), parameter->size(),
                                         SQLITE_STATIC, SQLITE_UTF8) != SQLITE_OK) {
      FailLast();
    }
  }
  std::vector<Row> rows;
  for (int code = sqlite3_step(prepared); code != SQLITE_DONE; code = sqlite3_step(prepared)) {
    if (code != SQLITE_ROW) FailLast();
    Row& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(prepared); ++i) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(prepared, i));
      row.emplace_back(text == nullptr ? "" : text, sqlite3_column_bytes(prepared, i));
    }
  }
  return rows;
}

Sqlite::Transaction::~Transaction() {
  if (sqlite3_get_autocommit(db_.db_.get()) == 0) {
    sqlite3_exec(db_.db_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

void Sqlite::Transaction::Commit() {
  sqlite3* db = db_.db_.get();
  const int code = sqlite3_exec(db, "COMMIT", nullptr, nullptr, nullptr);
  if (code == SQLITE_OK) return;
  // Both of these errors come before the journal is removed, which is the commit point.
  if (code == SQLITE_BUSY || code == SQLITE_FULL) db_.FailLast();
  Fail(sqlstate::kCommitUnknown, "The catalog '{}' failed during a commit: {}", db_.path_,
       sqlite3_errmsg(db));
}

}  // namespace tarn::catalog
