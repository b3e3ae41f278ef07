#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "format/iceberg/manifests/snapshot_reader.h"
#include "format/iceberg/metadata/summary.h"

namespace tarn::iceberg {

// Turns a change into a snapshot. The constructor writes the new delete files and the manifests of
// the added files, which every attempt at the commit reuses. Attempt writes what depends on the
// parent snapshot.
class SnapshotWriter {
 public:
  // `parent` is the version on which the change was planned, and `next` is the metadata that
  // already has the change's schema. `next` and `change` must outlive the writer.
  SnapshotWriter(const TableMetadata& next, const SnapshotReader& reader,
                 const table::Version* parent, const table::Change& change,
                 table::PendingFiles& files);

  int64_t snapshot_id() const { return snapshot_id_; }

  // Writes the manifest list of a snapshot that follows `parent`, and returns the snapshot's JSON.
  // Returns nothing if `parent` lacks a file that the change removes.
  std::optional<Json> Attempt(const SnapshotReader& reader, const table::Version* parent,
                              int64_t timestamp_ms, table::PendingFiles& files) const;

 private:
  // Items by spec id and by whether they are deletes, because a manifest cannot mix either.
  template <typename T>
  using Groups = std::map<std::pair<int, bool>, std::vector<T>>;

  void AddDeletes(table::Engine& engine, Groups<ManifestEntry>& added, table::PendingFiles& files);
  void RemoveEntry(const EntryRef& entry);
  void RemoveUnusedDeletes(const SnapshotReader& reader, const table::Version* parent);
  std::optional<std::vector<ManifestFile>> CarryOver(const SnapshotReader& reader,
                                                     const table::Version* parent,
                                                     table::PendingFiles& files) const;
  size_t Rewrite(const SnapshotReader& reader, const std::vector<ManifestFile>& manifests,
                 std::vector<ManifestFile>& out, table::PendingFiles& files) const;

  const TableMetadata& next_;
  const table::Change& change_;
  int64_t snapshot_id_;
  std::vector<ManifestFile> added_;     // The manifests of the added files.
  std::set<EntryId> removed_;           // The entries that the change removes.
  std::set<std::string> removed_from_;  // The paths of the manifests that had those entries.
  SnapshotSummary summary_;
};

}  // namespace tarn::iceberg
