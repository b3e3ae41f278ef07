#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "format/iceberg/deletes/delete_index.h"
#include "format/iceberg/metadata/metadata.h"

namespace tarn::iceberg {

// The live entries of some manifests.
struct Contents {
  std::vector<EntryRef> data;
  std::vector<EntryRef> deletes;
};

// Reads the files of one table's snapshots from their manifests. Thread-safe.
class SnapshotReader {
 public:
  using Entries = std::shared_ptr<const std::vector<ManifestEntry>>;

  // `metadata` must outlive the reader.
  SnapshotReader(table::Io io, const Metadata& metadata, Relocations relocations);

  const Metadata& metadata() const { return metadata_; }
  const FileAccess& access() const { return *access_; }

  // None for a null version. Their counts and specs are always filled in.
  std::vector<ManifestFile> Manifests(const table::Version* version) const;

  Entries Read(const ManifestFile& manifest) const;
  Contents Collect(const std::vector<ManifestFile>& manifests) const;

  std::vector<table::LiveFilePtr> Files(const table::Version& version, const table::Schema& schema,
                                        const table::Predicate& filter) const;
  std::vector<table::FileChange> Diff(const table::Version* from, const table::Version& to,
                                      const table::Schema& schema) const;

 private:
  std::vector<std::shared_ptr<const IcebergFile>> FilesIn(
      const std::vector<ManifestFile>& manifests, const table::Schema& schema,
      const table::Predicate& filter, const std::set<std::string>* only_paths = nullptr) const;

  const Metadata& metadata_;
  std::shared_ptr<const FileAccess> access_;

  // Neighbouring snapshots share most of their manifests, and a list is often wanted twice running.
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::string, std::optional<int64_t>>, Entries> cache_;
  mutable size_t cached_entries_ = 0;
  mutable std::optional<std::pair<int64_t, std::vector<ManifestFile>>> last_list_;
};

}  // namespace tarn::iceberg
