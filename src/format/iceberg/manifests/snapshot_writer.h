#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "format/iceberg/manifests/snapshot_reader.h"
#include "format/iceberg/metadata/summary.h"

namespace tarn::iceberg {

// Turns a change into a snapshot. The constructor writes the delete files, and the manifests of
// what is added, which serve every attempt to commit it.
class SnapshotWriter {
 public:
  // The change was worked out on `parent`. `next` is the metadata with its schema already in it.
  // Both it and `change` must outlive the writer.
  SnapshotWriter(const Metadata& next, const SnapshotReader& reader, const table::Version* parent,
                 const table::Change& change, table::PendingFiles& files);

  int64_t snapshot_id() const { return snapshot_id_; }

  // Writes the manifest list that follows `parent`, and gives the snapshot. Nothing if `parent`
  // lacks a file that the change removes.
  std::optional<Json> Attempt(const SnapshotReader& reader, const table::Version* parent,
                              int64_t timestamp_ms, table::PendingFiles& files) const;

 private:
  // By spec, and whether they are deletes.
  template <typename T>
  using Groups = std::map<std::pair<int, bool>, std::vector<T>>;

  void AddDeletes(table::Engine& engine, Groups<ManifestEntry>& added, table::PendingFiles& files);
  void Retire(const EntryRef& entry);
  void RetireUnusedDeletes(const SnapshotReader& reader, const table::Version* parent);
  std::optional<std::vector<ManifestFile>> CarryOver(const SnapshotReader& reader,
                                                     const table::Version* parent,
                                                     table::PendingFiles& files) const;
  size_t Rewrite(const SnapshotReader& reader, const std::vector<ManifestFile>& manifests,
                 std::vector<ManifestFile>& out, table::PendingFiles& files) const;

  const Metadata& next_;
  const table::Change& change_;
  int64_t snapshot_id_;
  std::vector<ManifestFile> added_;
  std::set<EntryId> retired_;
  std::set<std::string> retired_from_;  // paths of manifests
  Summary summary_;
};

}  // namespace tarn::iceberg
