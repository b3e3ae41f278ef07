#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "format/table/history/retention.h"

// Removes a table's files. None is touched outside the folders in which the table writes.
namespace tarn::engine {

struct VacuumOptions {
  table::Retention retention;
  bool dry_run = false;
  // The files that a Change::state stands for.
  std::function<std::vector<std::string>(const std::string& state)> files_of_state;
};

struct Vacuumed {
  size_t versions = 0;
  std::vector<std::string> paths;
  bool shares_folder = false;  // with another table, so files that no version named were left
  bool keeps_purged_records = false;   // a log that outlasts its versions may show erased values
  bool keeps_purged_versions = false;  // for a ref or a minimum, although none was to be retained
};

// Fails if the table's properties forbid it.
void CheckMayRemoveFiles(const table::Table& table);

// Expires old versions, then removes the files that only they named, and old ones that none did.
Vacuumed Vacuum(storage::ObjectStore& store, const table::Table& table,
                const VacuumOptions& options);

// Calls `drop`, then removes the files that the table names, and its flow state. Says how many
// there were. If the disk is too full for `drop`, the files go first.
size_t Purge(storage::ObjectStore& store, const table::Table& table,
             const std::function<void()>& drop);

}  // namespace tarn::engine
