#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <atomic>
#include <thread>
#include "catalog/sqlite/connection.h"
#include "catalog/sqlite/move.h"

namespace tarn::catalog {

// A SQLite file that holds the tables of Iceberg's JDBC catalog, and Tarn's own tables beside them.
// Several catalogs may share one file. The file is created, or its layout upgraded, at the first
// write. Thread-safe.
class CatalogFile {
 public:
  // The version of the file's schema. Each layout has the tables of the layouts before it. The
  // positive layouts are Tarn's, and are stored in SQLite's user_version.
  enum Layout : int8_t {
    kNone = -2,           // There is no file, or it has no catalog tables.
    kJdbc0,               // The JDBC catalog's schema V0, which has no views.
    kJdbc1,               // Schema V1, which adds the column iceberg_type.
    kWithTarnTables = 2,  // Adds tarn_tables and tarn_catalogs.
    kWithHome = 3,        // Adds tarn_home, which records the file's own path.
  };

  explicit CatalogFile(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  Layout layout();

  // Runs one statement, as part of the transaction if it is called within Write. Returns no rows if
  // the file's layout is older than `needs`.
  std::vector<Sqlite::Row> Query(const char* sql, Sqlite::Parameters parameters,
                                 Layout needs = kJdbc0);
  // Like Query, but returns only the first value of each row.
  std::vector<std::string> Column(const char* sql, Sqlite::Parameters parameters,
                                  Layout needs = kJdbc0);
  // Runs `change` in a transaction. Fails if the file has been copied or moved, and not relocated.
  void Write(const std::function<void()>& change);

  // How the file has been copied or moved. Nothing if the file is where it was written.
  std::optional<CatalogMove> move();
  // Fails, as Write would, if the file has been copied or moved.
  void CheckUnmoved();
  // Runs `change` in a transaction that also records the file's new path. Returns false, and runs
  // nothing, if the file has not moved.
  bool Relocate(const std::function<void(const CatalogMove&)>& change);

 private:
  // The paths under which the file was written, from the table tarn_home.
  std::vector<std::string> RecordedPaths();
  CatalogMove::Contents Contents();
  std::optional<CatalogMove> FindMove();
  // Upgrades the layout, and records the file's path. The caller must have begun a transaction.
  void Upgrade();

  // Runs `change` in a transaction on `db_`.
  void InTransaction(const std::function<void()>& change);

  const std::string path_;
  std::recursive_mutex mutex_;  // Guards `db_`, and is held for the whole of a transaction.
  std::optional<Sqlite> db_;
  std::atomic<std::thread::id> writer_;  // The thread that has a transaction open, if any.

  // Other threads read through this connection, so that they need not wait while a writer waits for
  // its lock. SQLite keeps readers out during the commit itself, and has them poll, so the writer
  // then holds `reader_mutex_` too.
  std::mutex reader_mutex_;
  std::optional<Sqlite> reader_;

  std::atomic<Layout> layout_ = kNone;
  std::atomic<bool> is_unmoved_ = false;
  bool has_recorded_path_ = false;  // tarn_home has the path that this process uses.
};

}  // namespace tarn::catalog
