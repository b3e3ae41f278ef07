#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "format/iceberg/deletes/delete_index.h"
#include "format/iceberg/metadata/metadata.h"

namespace tarn::iceberg {

// The entries of some manifests, apart from the entries with the status kDeleted.
struct LiveEntries {
  std::vector<EntryRef> data;
  std::vector<EntryRef> deletes;
};

// Reads the files of one table's snapshots from their manifests. Thread-safe.
class SnapshotReader {
 public:
  using Entries = std::shared_ptr<const std::vector<ManifestEntry>>;

  // `metadata` must outlive the reader.
  SnapshotReader(table::Io io, const TableMetadata& metadata, Relocations relocations);

  const TableMetadata& metadata() const { return metadata_; }
  const FileAccess& access() const { return *access_; }

  // Starts with the manifests that a reader of the table's earlier metadata has cached. Those that
  // the current snapshot lacks are dropped once that is known.
  void InheritCache(const SnapshotReader& earlier);
  size_t cached_entries() const;

  // The version's manifests, with their counts and specs filled in. Empty for a null version.
  std::vector<ManifestFile> Manifests(const table::Version* version) const;

  // All the manifest's entries, including those with the status kDeleted.
  Entries Read(const ManifestFile& manifest) const;
  LiveEntries Collect(const std::vector<ManifestFile>& manifests) const;

  // These implement Table::Files and History::Diff.
  std::vector<table::LiveFilePtr> Files(const table::Version& version, const table::Schema& schema,
                                        const table::Predicate& filter) const;
  std::vector<table::FileChange> Diff(const table::Version* from, const table::Version& to,
                                      const table::Schema& schema) const;

 private:
  std::vector<std::shared_ptr<const IcebergFile>> FilesIn(
      const std::vector<ManifestFile>& manifests, const table::Schema& schema,
      const table::Predicate& filter, const std::set<std::string>* only_paths = nullptr) const;

  const TableMetadata& metadata_;
  std::shared_ptr<const FileAccess> access_;

  // Manifests are cached because neighbouring snapshots share most of them. The last manifest list
  // is cached because the same list is often needed twice in a row.
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::string, std::optional<int64_t>>, Entries> cache_;
  mutable size_t cached_entries_ = 0;
  mutable bool has_inherited_ = false;  // Whether `cache_` may have manifests of no further use.
  mutable std::optional<std::pair<int64_t, std::vector<ManifestFile>>> last_list_;
};

}  // namespace tarn::iceberg
