#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/sqlite/connection.h"

namespace tarn::catalog {

// The SQLite file runs.db, in which a warehouse records the runs of its pipelines. The file is
// created at the first write. Not thread-safe.
class RunsFile {
 public:
  explicit RunsFile(const std::string& warehouse);

  const std::string& path() const { return path_; }

  // Returns the connection, which this object owns. Returns null if the file has not been created
  // and `creates` is false.
  Sqlite* Open(bool creates);

  // The full names, in lower case, of the tables that flows have written.
  std::vector<std::string> TableNames();

  // Erases the message of every error, which may quote a row, but keeps the error's SQLSTATE.
  void EraseErrors();

 private:
  std::string path_;
  std::optional<Sqlite> db_;
  bool has_table_ = false;
};

}  // namespace tarn::catalog
