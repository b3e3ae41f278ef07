#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "format/table/history/retention.h"

// Removes a table's files, for VACUUM and for dropping a table. No file outside the folders in
// which the table writes is touched.
namespace tarn::engine {

// What Vacuum keeps, and whether it removes anything.
struct VacuumOptions {
  table::Retention retention;
  bool dry_run = false;
  // Lists the files of the flow state that a Change::state names.
  std::function<std::vector<std::string>(const std::string& state)> files_of_state;
};

// What Vacuum removed, or in a dry run would remove, and what it had to leave.
struct VacuumResult {
  size_t versions = 0;  // The number of versions that expired.
  std::vector<std::string> paths;
  // Another table shares the folder, so orphan files were left.
  bool shares_folder = false;
  // The table's log outlasts its expired versions, and may still show purged values.
  bool keeps_purged_records = false;
  // A tag, a branch or a minimum number of versions kept versions from before a purge, although the
  // retention was zero.
  bool keeps_purged_versions = false;
};

// Fails if the table's properties forbid removing its files.
void CheckMayRemoveFiles(const table::Table& table);

// Expires old versions, then removes the files that only those versions named, and old orphan
// files.
VacuumResult Vacuum(storage::ObjectStore& store, const table::Table& table,
                    const VacuumOptions& options);

// Calls `drop`, then removes the files that the table names, and its flow state. Returns the number
// of files. If the disk is too full for `drop`, the files are removed first.
size_t Purge(storage::ObjectStore& store, const table::Table& table,
             const std::function<void()>& drop);

}  // namespace tarn::engine
