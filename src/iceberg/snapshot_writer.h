#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "iceberg/snapshot_reader.h"
#include "table/commit.h"

namespace tarn::iceberg {

// Turns a change into a snapshot. The constructor writes the deletion vectors and manifests,
// which serve every attempt to commit it.
class SnapshotWriter {
 public:
  // `document` is the table's metadata with the change's schema already in it.
  SnapshotWriter(const Json& document, const SnapshotReader& reader, const table::Change& change,
                 table::PendingFiles& files);

  int64_t snapshot_id() const { return snapshot_id_; }

  // Writes the manifest list that follows the current snapshot of `base`, and gives the snapshot.
  Json Attempt(const Metadata& base, const SnapshotReader& reader, int64_t timestamp_ms,
               table::PendingFiles& files) const;

 private:
  void AddDataFiles(const std::vector<table::DataFile>& added, const table::Schema& schema);
  std::vector<ManifestEntry> WriteDeletionVectors(const std::vector<table::RowDeletes>& deleted);
  void Retire(const EntryRef& ref);
  void RewriteManifests(const SnapshotReader& reader, std::vector<ManifestEntry> vectors);
  void WriteManifest(const std::vector<ManifestEntry>& entries, bool holds_deletes);
  void Count(const ManifestEntry& entry);
  Json Summary(const table::Properties* parent) const;

  table::PendingFiles& files_;
  int64_t snapshot_id_;
  std::string location_;
  int spec_id_;
  Json schema_;

  // By manifest path: the manifest, and the entries that this snapshot removes from it.
  std::map<std::string, std::vector<EntryRef>> retired_;
  std::vector<ManifestFile> written_;
  std::map<std::string, int64_t> counts_;  // the summary's added-* and removed-* figures
};

}  // namespace tarn::iceberg
