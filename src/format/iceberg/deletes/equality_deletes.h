#pragma once

#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "format/iceberg/file_access.h"
#include "format/iceberg/metadata/metadata.h"

namespace tarn::iceberg {

// A group of one snapshot's equality delete files that share a partition and a set of key columns.
// It finds the rows that those files delete from a data file. Thread-safe.
class EqualityDeletes {
 public:
  EqualityDeletes(std::vector<EntryRef> files, const TableMetadata& metadata);

  // The delete files, oldest first.
  std::span<const EntryRef> files() const { return files_; }

  // The delete files that are newer than `data`, up to the newest that may hold a key of `data`.
  std::span<const EntryRef> FilesFor(const ManifestEntry& data) const;

  // Visits the index in files() of each delete file that may delete rows of `data`.
  void ForEachApplicableFile(const ManifestEntry& data,
                             const std::function<void(size_t)>& visit) const;

  // The rows that the group deletes from `data`. The first call reads the keys of every delete
  // file, and caches them.
  table::Positions Read(const FileAccess& access, const table::LiveFile& data) const;

 private:
  using Bounds = std::vector<table::ColumnStats>;  // One element for each of `keys_`.

  Bounds BoundsOf(const ManifestEntry& entry) const;
  size_t FirstNewer(const ManifestEntry& data) const;
  const table::DeletedKeys& Keys(const FileAccess& access) const;

  std::vector<EntryRef> files_;
  std::vector<Bounds> bounds_;         // One element for each of `files_`.
  std::vector<table::Field> columns_;  // The key fields, within the structs that contain them.
  std::vector<table::Field> keys_;     // The key fields whose bounds can be compared.
  mutable std::mutex mutex_;
  mutable std::unique_ptr<table::DeletedKeys> deleted_keys_;
};

}  // namespace tarn::iceberg
