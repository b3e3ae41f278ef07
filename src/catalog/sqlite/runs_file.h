#pragma once

#include <string>
#include <vector>

#include "catalog/sqlite/versioned_file.h"

namespace tarn::catalog {

// The SQLite file runs.db, in which a warehouse records the runs of its pipelines.
class RunsFile : public VersionedFile {
 public:
  explicit RunsFile(const std::string& warehouse);

  // The full names, in lower case, of the tables that flows have written.
  std::vector<std::string> TableNames();

  // Erases the message of every error, which may quote a row, but keeps the error's SQLSTATE.
  void EraseErrors();
};

}  // namespace tarn::catalog
