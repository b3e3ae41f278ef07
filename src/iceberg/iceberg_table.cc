#include "iceberg/iceberg_table.h"

#include <set>

#include "base/numbers.h"
#include "iceberg/metadata_edits.h"
#include "storage/path.h"

namespace tarn::iceberg {

Metadata ReadMetadata(storage::ObjectStore& store, const std::string& path) {
  return InFile(path, [&] { return Metadata::FromBytes(store.ReadWhole(path)); });
}

std::optional<int64_t> MetadataFileNumber(std::string_view path) {
  std::string_view name = storage::FileName(path);
  if (name.starts_with('v')) name.remove_prefix(1);
  return ParseInteger(name.substr(0, name.find_first_of("-.")));
}

table::TablePtr Load(const Registration& registration, const std::string& metadata_path) {
  return std::make_shared<IcebergTable>(
      registration, ReadMetadata(*registration.store, metadata_path), metadata_path);
}

table::TablePtr Stage(const Registration& registration, const std::string& location,
                      const table::Definition& definition) {
  return std::make_shared<IcebergTable>(
      registration, Metadata::FromJson(NewDocument(location, definition)), std::nullopt);
}

IcebergTable::IcebergTable(Registration registration, Metadata metadata,
                           std::optional<std::string> metadata_path, Relocations relocations)
    : registration_(std::move(registration)),
      metadata_(std::move(metadata)),
      metadata_path_(std::move(metadata_path)),
      reader_(registration_.store, metadata_, std::move(relocations)),
      staged_(!metadata_path_) {}

std::optional<table::Lineage> IcebergTable::lineage() const {
  return table::Lineage{{2147483540, "_row_id", {table::TypeId::kLong}},
                        {2147483539, "_last_updated_sequence_number", {table::TypeId::kLong}}};
}

const table::FeedDialect& IcebergTable::feed_dialect() const {
  using enum table::FeedDialect::Fact;
  static const table::FeedDialect kDialect{{{"_change_type", kChangeType},
                                            {"_commit_snapshot_id", kVersionId},
                                            {"_commit_snapshot_sequence_number", kVersionNumber},
                                            {"_row_id", kRowId},
                                            {"_last_updated_sequence_number", kLastUpdated},
                                            {"_commit_version", kVersionNumber},
                                            {"_commit_timestamp", kTimestamp},
                                            {"_change_ordinal", kOrdinal}},
                                           "INSERT",
                                           "DELETE",
                                           "UPDATE_BEFORE",
                                           "UPDATE_AFTER"};
  return kDialect;
}

std::optional<std::string> IcebergTable::state() const {
  const auto found = properties().find(kStateProperty);
  return found == properties().end() ? std::nullopt : std::optional(found->second);
}

const table::Version* IcebergTable::FindRef(const std::string& ref) const {
  const auto found = metadata_.refs.find(ref);
  return found == metadata_.refs.end() ? nullptr : metadata_.FindVersion(found->second);
}

const table::Version* IcebergTable::FindAt(int64_t timestamp_ms) const {
  std::optional<int64_t> id;
  for (const auto& [logged_ms, snapshot_id] : metadata_.snapshot_log) {
    if (logged_ms <= timestamp_ms) id = snapshot_id;
  }
  return id ? metadata_.FindVersion(*id) : nullptr;
}

const table::Schema& IcebergTable::SchemaOf(const table::Version& version) const {
  const auto found =
      metadata_.schemas.find(metadata_.SnapshotOf(version).schema_id.value_or(metadata_.schema_id));
  return found == metadata_.schemas.end() ? schema() : found->second;
}

std::vector<table::FileChange> IcebergTable::Diff(const table::Version& version,
                                                  const table::Schema& schema) const {
  return reader_.Diff(*metadata_.FindVersion(version.parent_id.value()), version, schema);
}

std::vector<std::string> IcebergTable::AllPaths() const {
  std::set<std::string> paths(metadata_.metadata_log.begin(), metadata_.metadata_log.end());
  if (metadata_path_) paths.insert(*metadata_path_);
  for (const char* list : {"statistics", "partition-statistics"}) {
    for (const Json& file : ArrayMember(metadata_.document, list)) {
      paths.insert(Get<std::string>(file, "statistics-path"));
    }
  }
  for (const table::Version& version : versions()) {
    paths.insert(metadata_.SnapshotOf(version).manifest_list);
    for (const ManifestFile& manifest : reader_.Manifests(version)) {
      if (!paths.insert(manifest.path).second) continue;
      const SnapshotReader::Entries entries = reader_.Read(manifest);
      for (const ManifestEntry& entry : *entries) paths.insert(entry.path);
    }
  }
  paths.erase("");
  return {paths.begin(), paths.end()};
}

void IcebergTable::CheckWritable() const {
  if (!registration_.pointer) {
    Fail(sqlstate::kReadOnly,
         "{} was opened by path. An Iceberg table is written only through its catalog.", name());
  }
  if (metadata_.format_version != kFormatVersion) {
    Fail(sqlstate::kUnsupported, "Table {} has Iceberg format version {}; only {} can be written",
         name(), metadata_.format_version, kFormatVersion);
  }
  if (!metadata_.specs.at(metadata_.spec_id).empty()) {
    Fail(sqlstate::kUnsupported, "Table {} is partitioned, and such tables cannot be written",
         name());
  }
  if (properties().contains("encryption.key-id")) {
    Fail(sqlstate::kUnsupported, "Table {} uses encryption, which is not supported", name());
  }
}

table::TablePtr IcebergTable::StageReplacement(const table::Definition& definition) const {
  auto replacement = std::make_shared<IcebergTable>(
      registration_, Metadata::FromJson(ReplacedDocument(metadata_, definition)), metadata_path_);
  replacement->staged_ = true;
  replacement->CheckWritable();
  return replacement;
}

}  // namespace tarn::iceberg
