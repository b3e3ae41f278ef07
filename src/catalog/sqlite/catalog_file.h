#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "catalog/sqlite/connection.h"
#include "catalog/sqlite/move.h"

namespace tarn::catalog {

// A SQLite file in the layout of Iceberg's JDBC catalog, with our own tables beside those. It is
// made, and its layout brought up to date, at the first write. Thread-safe.
class CatalogFile {
 public:
  // Each layout has the tables of those before it. The positive ones are Tarn's, and are kept in
  // SQLite's user_version.
  enum Layout : int8_t { kNone = -2, kJdbc0, kJdbc1, kWithTarnTables = 2, kWithHome = 3 };

  explicit CatalogFile(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  Layout layout();

  // Runs one statement, inside the Write if there is one. No rows if the file's layout is older
  // than the statement `needs`.
  std::vector<Sqlite::Row> Query(const char* sql, Sqlite::Parameters parameters,
                                 Layout needs = kJdbc0);
  // The first value of each row.
  std::vector<std::string> Column(const char* sql, Sqlite::Parameters parameters,
                                  Layout needs = kJdbc0);
  // Runs `change` in a transaction. It is refused if the file has moved.
  void Write(const std::function<void()>& change);

  // Nothing if the file lies where it was written.
  std::optional<Move> move();
  // Fails as Write would.
  void CheckUnmoved();
  // Runs `change` in a transaction that records the file's new place. False if it has not moved.
  bool Relocate(const std::function<void(const Move&)>& change);

 private:
  std::vector<std::string> Homes();
  Move::Contents Contents();
  std::optional<Move> FindMove();
  // Brings the layout up to date, and records the file's place, within a transaction.
  void Upgrade();

  const std::string path_;
  std::recursive_mutex mutex_;
  std::optional<Sqlite> db_;
  Layout layout_ = kNone;
  bool is_unmoved_ = false;
  bool records_place_ = false;  // by the path that this process uses
};

}  // namespace tarn::catalog
