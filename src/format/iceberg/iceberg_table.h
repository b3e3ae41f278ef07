#pragma once

#include "format/iceberg/iceberg.h"
#include "format/iceberg/manifests/snapshot_reader.h"
#include "format/iceberg/metadata/metadata.h"

namespace tarn::iceberg {

// Whether `path` has the name of a table's or a view's metadata file.
bool IsMetadataFile(std::string_view path);

TableMetadata ParseMetadata(MetadataFile file);
TableMetadata ReadMetadata(storage::ObjectStore& store, const std::string& path);

// The number that a metadata file's name starts with, as in v3.metadata.json or 00003-….
std::optional<int64_t> MetadataFileNumber(std::string_view path);
// A new path in `folder` for the metadata file that follows `previous`. For the first metadata
// file, `previous` is empty.
std::string NextMetadataPath(const std::string& folder, const std::string& previous);

// An Iceberg table as one metadata file describes it. The table is also its own History and
// Committer, and commit/commit.cc has the code that commits. Immutable, and so thread-safe.
class IcebergTable final : public table::Table, public table::History, public table::Committer {
 public:
  // `metadata_path` is the file that the catalog points to, or nothing for a table that has yet to
  // be created.
  IcebergTable(IcebergRegistration registration, TableMetadata metadata,
               std::optional<std::string> metadata_path, std::string branch = table::kMainBranch);

  // The table whose metadata is `file`, which reuses the manifests that this table has read. If
  // `file` has only a path, it is read, unless it is this table's own file or its commit's.
  table::TablePtr Successor(const IcebergRegistration& registration, MetadataFile file) const;

  const std::optional<std::string>& metadata_path() const { return metadata_path_; }
  std::string metadata_folder() const;

  const table::History& history() const override { return *this; }
  const table::Committer& committer() const override { return *this; }

  const std::vector<table::Version>& versions() const override { return metadata_.versions; }
  const std::map<std::string, table::Ref>& refs() const override { return metadata_.refs; }

  table::TablePtr OnBranch(const std::string& branch) const override;
  table::TablePtr Reload() const override;
  size_t memory_bytes() const override;
  const table::Version* FindRef(const std::string& ref) const override;
  const table::Version* FindAt(int64_t timestamp_ms) const override;
  bool IsAncestor(int64_t number) const override;
  const table::Schema& SchemaOf(const table::Version& version) const override;

  table::VersionRecord RecordOf(const table::Version& version) const override;
  table::Extent Measure(const table::Version& version) const override;
  std::vector<table::LiveFilePtr> Files(const table::Version& version, const table::Schema& schema,
                                        const table::Predicate& filter) const override {
    return reader_.Files(version, schema, filter);
  }
  std::vector<table::DataFile> DeleteFiles(const table::Version& version) const override;
  std::vector<table::FileChange> Diff(const table::Version* from, const table::Version& to,
                                      const table::Schema& schema) const override {
    return reader_.Diff(from, to, schema);
  }
  std::vector<table::LiveFilePtr> ChangeFiles(const table::Version&,
                                              const table::Schema&) const override {
    return {};
  }
  std::set<std::string> Paths(std::span<const table::Version> versions) const override;
  table::UnlistedFile Classify(const std::string& path) const override;

  void AssignFieldIds(std::span<table::Field> fields) const override;
  int64_t next_version_number() const override { return metadata_.last_sequence_number + 1; }
  table::TablePtr StageReplacement(const table::NewTable& definition) const override;
  std::optional<table::Version> Commit(const table::Change& change,
                                       table::PendingFiles& files) const override;

 private:
  storage::ObjectStore& store() const { return *registration_.io.store; }
  void FillDefinition();
  void CheckCatalogAllowsWrites() const;
  void CheckFormatIsWritable() const;
  void CheckMappedFiles(const TableMetadata& next) const;
  Json DocumentWith(const table::Change& change) const;
  std::shared_ptr<const IcebergTable> Rebase(const table::Change& change) const;
  void KeepForSuccessor(MetadataFile committed) const;

  IcebergRegistration registration_;
  TableMetadata metadata_;
  std::optional<std::string> metadata_path_;
  SnapshotReader reader_;

  // True for a new table or a replacement, until its first commit creates it.
  bool staged_ = false;
  // For a staged replacement, the table that the catalog still has.
  std::shared_ptr<const IcebergTable> replaced_;

  // The metadata that a commit to this table has written, until Successor takes it.
  mutable std::mutex mutex_;
  mutable MetadataFile committed_;
};

}  // namespace tarn::iceberg
