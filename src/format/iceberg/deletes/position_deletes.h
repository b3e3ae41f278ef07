#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "format/iceberg/file_access.h"

// Version 2's files of (data file, position) rows.
namespace tarn::iceberg {

// The recorded path of the one data file that `entry` deletes from, if it is known to be one.
std::optional<std::string> OnlyDataFile(const ManifestEntry& entry);

// The positions that such a file deletes, by the path that it records for each data file.
std::map<std::string, table::Positions> ReadPositionDeletes(const FileAccess& access,
                                                            const EntryRef& entry);

// Thread-safe.
class PositionDeletes {
 public:
  explicit PositionDeletes(EntryRef entry) : entry_(std::move(entry)) {}

  const EntryRef& entry() const { return entry_; }

  // A file that serves many data files is read once for all of them.
  table::Positions Read(const FileAccess& access, const std::string& recorded_data_path) const;

 private:
  using ByPath = std::map<std::string, table::Positions>;

  ByPath ReadAll(const FileAccess& access) const;

  EntryRef entry_;
  mutable std::mutex mutex_;
  mutable std::optional<ByPath> cached_;
};

// Writes a file that deletes `positions` from `data`, and gives its entry.
ManifestEntry WritePositionDeletes(table::Engine& engine, const std::string& folder,
                                   const ManifestEntry& data, const table::Positions& positions,
                                   table::PendingFiles& pending);

}  // namespace tarn::iceberg
