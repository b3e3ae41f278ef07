#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/sqlite/versioned_file.h"

namespace tarn::catalog {

// The SQLite file progress.db, in which a warehouse records the input that gave its flows no rows.
// The file is created at the first write. Not thread-safe.
class ProgressFile {
 public:
  explicit ProgressFile(const std::string& warehouse);

  const std::string& path() const { return file_.path(); }

  // A flow's table and its name, both in lower case.
  using FlowKey = std::pair<std::string, std::string>;

  std::optional<std::string> FindProgress(const FlowKey& flow);
  // Replaces the progress of the given flows, durably and in one transaction.
  void SaveProgress(const std::map<FlowKey, std::string>& progress);

  // Input files are stored once, under numbers that are never reused. An entry is any text.
  std::map<int64_t, std::string> Files(const std::string& source);
  // Returns the number of each entry, and adds those that are new.
  std::vector<int64_t> AddFiles(const std::string& source, std::span<const std::string> entries);
  void RemoveFiles(std::span<const int64_t> numbers);

 private:
  VersionedFile file_;
};

}  // namespace tarn::catalog
