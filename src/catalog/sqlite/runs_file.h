#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/sqlite/connection.h"

namespace tarn::catalog {

// runs.db, in which a warehouse records what its pipelines have run. It is made at the first write.
// Not thread-safe.
class RunsFile {
 public:
  explicit RunsFile(const std::string& warehouse);

  const std::string& path() const { return path_; }

  // Null if there is no such file, and it is not to be created.
  Sqlite* Open(bool creates);

  // The full names, in lower case, of the tables that flows have written.
  std::vector<std::string> TableNames();

  // Removes the text of every error, which may quote a row, and keeps its SQLSTATE.
  void EraseErrors();

 private:
  std::string path_;
  std::optional<Sqlite> db_;
  bool has_table_ = false;
};

}  // namespace tarn::catalog
