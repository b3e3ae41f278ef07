#include "iceberg/snapshot_writer.h"

#include <algorithm>

#include "base/ids.h"
#include "base/numbers.h"
#include "iceberg/metadata_edits.h"
#include "iceberg/puffin.h"
#include "iceberg/schema_json.h"
#include "iceberg/values.h"
#include "storage/path.h"

namespace tarn::iceberg {
namespace {

// Stands for the sequence number that the commit will get.
constexpr int64_t kUnassigned = INT64_MAX;

void AddStats(ManifestEntry& entry, const table::Field& field, const table::ColumnStats& stats) {
  entry.value_counts.emplace_back(field.id, entry.record_count);
  if (stats.null_count) entry.null_counts.emplace_back(field.id, *stats.null_count);
  if (stats.nan_count) entry.nan_counts.emplace_back(field.id, *stats.nan_count);
  // Readers disagree on the order of UUIDs.
  if (field.type.id == table::TypeId::kUuid) return;
  const auto add = [&](ByFieldId<std::string>& bounds, const table::Literal& bound) {
    if (!table::IsNull(bound)) bounds.emplace_back(field.id, ValueToBytes(bound, field.type));
  };
  add(entry.lower_bounds, ShortLowerBound(stats.lower, field.type));
  add(entry.upper_bounds, ShortUpperBound(stats.upper, field.type));
}

bool SameFile(const ManifestEntry& a, const ManifestEntry& b) {
  return a.path == b.path && a.content_offset == b.content_offset;
}

// Version 1 lists may lack the counts that later ones require.
void FillCounts(ManifestFile& manifest, const std::vector<ManifestEntry>& entries) {
  for (const Status status : {kExisting, kAdded, kDeleted}) {
    int64_t files = 0;
    int64_t rows = 0;
    for (const ManifestEntry& entry : entries) {
      if (entry.status != status) continue;
      ++files;
      rows += entry.record_count;
    }
    manifest.file_counts[status] = files;
    manifest.row_counts[status] = rows;
  }
}

}  // namespace

SnapshotWriter::SnapshotWriter(const Json& document, const SnapshotReader& reader,
                               const table::Change& change, table::PendingFiles& files)
    : files_(files),
      snapshot_id_(RandomPositive()),
      location_(Get<std::string>(document, "location")),
      spec_id_(Get<int>(document, "default-spec-id")),
      schema_(CurrentSchema(document)) {
  AddDataFiles(change.added, SchemaFromJson(schema_));
  RewriteManifests(reader, WriteDeletionVectors(change.deleted));
}

void SnapshotWriter::AddDataFiles(const std::vector<table::DataFile>& added,
                                  const table::Schema& schema) {
  std::vector<ManifestEntry> entries;
  for (const table::DataFile& file : added) {
    ManifestEntry& entry = entries.emplace_back();
    entry.snapshot_id = snapshot_id_;
    entry.path = file.path;
    entry.format = "PARQUET";
    entry.record_count = file.row_count;
    entry.size_bytes = file.size_bytes;
    table::ForEachField(schema.fields, [&](const table::Field& field) {
      const auto stats = file.stats.find(field.id);
      if (stats != file.stats.end()) AddStats(entry, field, stats->second);
    });
  }
  WriteManifest(entries, false);
}

std::vector<ManifestEntry> SnapshotWriter::WriteDeletionVectors(
    const std::vector<table::RowDeletes>& deleted) {
  const std::string path = storage::JoinPath(location_, "data/" + RandomUuid() + "-deletes.puffin");
  PuffinWriter puffin;
  std::vector<ManifestEntry> entries;
  for (const table::RowDeletes& deletes : deleted) {
    const auto& file = dynamic_cast<const IcebergFile&>(*deletes.file);
    if (!file.data.entry->partition.empty()) {
      Fail(sqlstate::kUnsupported, "Deleting from the partitioned file '{}' is not supported",
           file.path);
    }
    table::Positions positions = file.ReadDeletes();
    positions.Add(deletes.positions);
    if (file.vector.entry) Retire(file.vector);
    if (std::cmp_equal(positions.size(), file.row_count)) {
      Retire(file.data);
      continue;
    }
    const auto extent = puffin.AddDeletionVector(file.data.entry->path, positions);
    entries.push_back({.snapshot_id = snapshot_id_,
                       .content = Content::kPositionDeletes,
                       .path = path,
                       .format = "PUFFIN",
                       .record_count = static_cast<int64_t>(positions.size()),
                       .referenced_path = file.data.entry->path,
                       .content_offset = extent.offset,
                       .content_size = extent.length});
  }
  if (entries.empty()) return entries;
  const std::string bytes = std::move(puffin).Finish();
  files_.Write(path, bytes);
  for (ManifestEntry& entry : entries) entry.size_bytes = static_cast<int64_t>(bytes.size());
  return entries;
}

void SnapshotWriter::Retire(const EntryRef& ref) { retired_[ref.manifest->path].push_back(ref); }

// The manifests that lose an entry are merged into one of data files and one of deletes.
void SnapshotWriter::RewriteManifests(const SnapshotReader& reader,
                                      std::vector<ManifestEntry> vectors) {
  std::vector<ManifestEntry> data;
  for (const auto& [path, retired] : retired_) {
    const ManifestFile& manifest = *retired.front().manifest;
    std::multimap<std::string_view, const ManifestEntry*> by_path;
    for (const EntryRef& ref : retired) by_path.emplace(ref.entry->path, ref.entry.get());
    const SnapshotReader::Entries entries = reader.Read(manifest);
    for (ManifestEntry entry : *entries) {
      if (entry.status == kDeleted) continue;
      const auto [first, last] = by_path.equal_range(entry.path);
      const bool gone =
          std::any_of(first, last, [&](const auto& pair) { return SameFile(*pair.second, entry); });
      entry.status = gone ? kDeleted : kExisting;
      if (gone) entry.snapshot_id = snapshot_id_;
      (manifest.holds_deletes ? vectors : data).push_back(std::move(entry));
    }
  }
  WriteManifest(data, false);
  WriteManifest(vectors, true);
}

void SnapshotWriter::WriteManifest(const std::vector<ManifestEntry>& entries, bool holds_deletes) {
  if (entries.empty()) return;
  const std::string bytes =
      SerializeManifest(entries, {{"schema", schema_.dump()},
                                  {"schema-id", schema_.at("schema-id").dump()},
                                  {"partition-spec", "[]"},
                                  {"partition-spec-id", std::to_string(spec_id_)},
                                  {"format-version", std::to_string(kFormatVersion)},
                                  {"content", holds_deletes ? "deletes" : "data"}});
  ManifestFile manifest{
      .path = storage::JoinPath(location_, "metadata/" + RandomUuid() + "-m0.avro"),
      .length = static_cast<int64_t>(bytes.size()),
      .spec_id = spec_id_,
      .holds_deletes = holds_deletes,
      .min_sequence_number = kUnassigned,
      .snapshot_id = snapshot_id_};
  FillCounts(manifest, entries);
  for (const ManifestEntry& entry : entries) {
    if (entry.status == kExisting) {
      manifest.min_sequence_number =
          std::min(manifest.min_sequence_number, entry.sequence_number.value());
    } else {
      Count(entry);
    }
  }
  files_.Write(manifest.path, bytes);
  written_.push_back(std::move(manifest));
}

void SnapshotWriter::Count(const ManifestEntry& entry) {
  const bool added = entry.status == kAdded;
  const std::string verb = added ? "added-" : "removed-";
  counts_[verb + "files-size"] += entry.content_size.value_or(entry.size_bytes);
  if (entry.content == Content::kData) {
    ++counts_[added ? "added-data-files" : "deleted-data-files"];
    counts_[added ? "added-records" : "deleted-records"] += entry.record_count;
  } else {
    ++counts_[verb + "delete-files"];
    ++counts_[verb + "dvs"];
    counts_[verb + "position-deletes"] += entry.record_count;
  }
}

Json SnapshotWriter::Summary(const table::Properties* parent) const {
  const auto count = [&](const std::string& key) {
    return counts_.contains(key) ? counts_.at(key) : 0;
  };
  const bool adds = count("added-data-files") > 0;
  const bool deletes = count("added-delete-files") + count("deleted-data-files") > 0;
  const char* with_deletes = adds ? "overwrite" : "delete";
  Json summary = {{"operation", deletes ? with_deletes : "append"}, {"engine-name", "tarn"}};
  for (const auto& [key, value] : counts_) summary[key] = std::to_string(value);

  for (const std::string figure : {"records", "files-size", "data-files", "delete-files",
                                   "position-deletes", "equality-deletes"}) {
    const std::string key = "total-" + figure;
    std::optional<int64_t> before = 0;
    if (parent != nullptr) {
      before = parent->contains(key) ? ParseInteger(parent->at(key)) : std::nullopt;
    }
    if (!before) continue;
    summary[key] = std::to_string(*before + count("added-" + figure) - count("removed-" + figure) -
                                  count("deleted-" + figure));
  }
  return summary;
}

Json SnapshotWriter::Attempt(const Metadata& base, const SnapshotReader& reader,
                             int64_t timestamp_ms, table::PendingFiles& files) const {
  const table::Version* parent = base.current_id ? base.FindVersion(*base.current_id) : nullptr;
  const int64_t sequence = base.last_sequence_number + 1;
  std::vector<ManifestFile> manifests = written_;
  for (ManifestFile& manifest : manifests) {
    manifest.sequence_number = sequence;
    manifest.min_sequence_number = std::min(manifest.min_sequence_number, sequence);
  }
  for (ManifestFile& old : parent != nullptr ? reader.Manifests(*parent) : decltype(manifests)()) {
    if (!old.file_counts[kAdded] || !old.row_counts[kAdded]) FillCounts(old, *reader.Read(old));
    const bool has_live_files = old.file_counts[kAdded] != 0 || old.file_counts[kExisting] != 0;
    if (has_live_files && !retired_.contains(old.path)) manifests.push_back(std::move(old));
  }

  int64_t next_row_id = base.next_row_id;
  for (ManifestFile& manifest : manifests) {
    if (manifest.holds_deletes || manifest.first_row_id) continue;
    manifest.first_row_id = next_row_id;
    next_row_id +=
        manifest.row_counts[kAdded].value_or(0) + manifest.row_counts[kExisting].value_or(0);
  }

  const std::string list_path = storage::JoinPath(
      location_, Format("metadata/snap-{}-{}-{}.avro", snapshot_id_, sequence, RandomUuid()));
  files.Write(list_path, SerializeManifestList(
                             manifests, {{"snapshot-id", std::to_string(snapshot_id_)},
                                         {"parent-snapshot-id",
                                          parent != nullptr ? std::to_string(parent->id) : "null"},
                                         {"sequence-number", std::to_string(sequence)},
                                         {"first-row-id", std::to_string(base.next_row_id)},
                                         {"format-version", std::to_string(kFormatVersion)}}));

  Json snapshot = {
      {"sequence-number", sequence},
      {"snapshot-id", snapshot_id_},
      {"timestamp-ms", timestamp_ms},
      {"summary", Summary(parent != nullptr ? &base.SnapshotOf(*parent).summary : nullptr)},
      {"manifest-list", list_path},
      {"schema-id", schema_.at("schema-id")},
      {"first-row-id", base.next_row_id},
      {"added-rows", next_row_id - base.next_row_id}};
  if (parent != nullptr) snapshot["parent-snapshot-id"] = parent->id;
  return snapshot;
}

}  // namespace tarn::iceberg
