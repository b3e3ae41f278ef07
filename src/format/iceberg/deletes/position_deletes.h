#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "format/iceberg/file_access.h"

// Position delete files, which format version 2 uses. Each row is a data file's path and a position
// in that file.
namespace tarn::iceberg {

// The recorded path of the data file that `entry` deletes from, if `entry` is known to apply to
// only one data file.
std::optional<std::string> ReferencedDataFile(const ManifestEntry& entry);

// The positions that a position delete file deletes, by the recorded path of each data file.
std::map<std::string, table::Positions> ReadPositionDeletes(const FileAccess& access,
                                                            const EntryRef& entry);

// One position delete file of a snapshot, shared by the data files that it may apply to.
// Thread-safe.
class PositionDeletes {
 public:
  explicit PositionDeletes(EntryRef entry) : entry_(std::move(entry)) {}

  const EntryRef& entry() const { return entry_; }

  // The positions that the file deletes from one data file. A delete file that applies to many data
  // files is read once, and cached.
  table::Positions Read(const FileAccess& access, const std::string& recorded_data_path) const;

 private:
  using ByPath = std::map<std::string, table::Positions>;

  ByPath ReadAll(const FileAccess& access) const;

  EntryRef entry_;
  mutable std::mutex mutex_;
  mutable std::optional<ByPath> cached_;
};

// Writes a file that deletes `positions` from `data`, and returns the new file's manifest entry.
ManifestEntry WritePositionDeletes(table::Engine& engine, const std::string& folder,
                                   const ManifestEntry& data, const table::Positions& positions,
                                   table::PendingFiles& pending);

}  // namespace tarn::iceberg
