#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/metadata.h"
#include "storage/object_store.h"

namespace tarn::iceberg {

// A manifest entry, and the manifest that it came from.
struct EntryRef {
  std::shared_ptr<const ManifestEntry> entry;
  std::shared_ptr<const ManifestFile> manifest;
};

struct IcebergFile final : table::LiveFile {
  table::Positions ReadDeletes() const override;

  EntryRef data;
  EntryRef vector;  // its entry is null if the file has no deletion vector
  std::string vector_path;
  std::shared_ptr<storage::ObjectStore> store;
};

// From recorded path prefixes to where those files lie now.
using Relocations = std::map<std::string, std::string>;

// Reads the files of one table's snapshots from their manifests. Thread-safe.
class SnapshotReader {
 public:
  using Entries = std::shared_ptr<const std::vector<ManifestEntry>>;

  // `metadata` must outlive the reader.
  SnapshotReader(std::shared_ptr<storage::ObjectStore> store, const Metadata& metadata,
                 Relocations relocations)
      : store_(std::move(store)), metadata_(metadata), relocations_(std::move(relocations)) {}

  std::string Locate(const std::string& recorded_path) const;

  std::vector<ManifestFile> Manifests(const table::Version& version) const;
  Entries Read(const ManifestFile& manifest) const;

  std::vector<table::LiveFilePtr> Files(const table::Version& version,
                                        const table::Schema& schema) const;
  std::vector<table::FileChange> Diff(const table::Version& parent, const table::Version& version,
                                      const table::Schema& schema) const;

 private:
  // By the data file's recorded path: its entry and its deletion vector's.
  using LiveSet = std::map<std::string_view, std::pair<EntryRef, EntryRef>>;
  using Types = std::map<int, const table::Type*>;

  LiveSet Collect(const std::vector<ManifestFile>& manifests) const;
  table::LiveFilePtr MakeFile(const LiveSet::mapped_type& entries, const Types& types) const;

  std::shared_ptr<storage::ObjectStore> store_;
  const Metadata& metadata_;
  Relocations relocations_;

  // Neighbouring snapshots share most of their manifests.
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::string, std::optional<int64_t>>, Entries> cache_;
  mutable size_t cached_entries_ = 0;
};

}  // namespace tarn::iceberg
