#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "format/iceberg/file_access.h"
#include "format/iceberg/metadata/metadata.h"

namespace tarn::iceberg {

// A snapshot's equality delete files that have one partition and one set of key columns.
// Thread-safe.
class EqualityDeletes {
 public:
  EqualityDeletes(std::vector<EntryRef> files, const Metadata& metadata);

  // Oldest first.
  std::span<const EntryRef> files() const { return files_; }

  // The files that are newer than `data`, up to the newest that may hold one of its keys.
  std::span<const EntryRef> FilesFor(const ManifestEntry& data) const;

  // Visits the position among files() of each one that may delete from `data`.
  void ForEachDeleter(const ManifestEntry& data, const std::function<void(size_t)>& visit) const;

  // The rows of `data` that they delete. Their keys are read once, and kept.
  table::Positions Read(const FileAccess& access, const table::LiveFile& data) const;

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
  };
  using Bounds = std::vector<table::ColumnStats>;  // for each key column
  using NewestByKey = std::unordered_map<std::string, int64_t, Hash, std::equal_to<>>;

  Bounds BoundsOf(const ManifestEntry& entry) const;
  size_t FirstNewer(const ManifestEntry& data) const;
  const NewestByKey& Keys(const FileAccess& access) const;

  std::vector<EntryRef> files_;
  std::vector<Bounds> bounds_;
  std::vector<table::Field> columns_;  // the keys, and the structs that lead to them
  std::vector<table::Field> keys_;
  mutable std::mutex mutex_;
  mutable std::optional<NewestByKey> newest_by_key_;
};

}  // namespace tarn::iceberg
