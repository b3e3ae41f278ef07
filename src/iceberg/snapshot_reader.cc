#include "iceberg/snapshot_reader.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "iceberg/puffin.h"
#include "iceberg/values.h"
#include "storage/path.h"

namespace tarn::iceberg {
namespace {

using table::Literal;
using table::TypeId;

constexpr size_t kCachedEntries = 200'000;

void CollectTypes(const std::vector<table::Field>& fields,
                  std::map<int, const table::Type*>& types) {
  for (const table::Field& field : fields) {
    if (!field.type.is_nested()) types[field.id] = &field.type;
    if (field.type.id == TypeId::kStruct) CollectTypes(field.type.children, types);
  }
}

std::map<int, const table::Type*> TypesOf(const table::Schema& schema) {
  std::map<int, const table::Type*> types;
  CollectTypes(schema.fields, types);
  return types;
}

void CheckSupported(const ManifestEntry& entry) {
  if (entry.content == Content::kData && !EqualsFolded(entry.format, "parquet")) {
    Fail(sqlstate::kUnsupported, "'{}' is in {} format. Only Parquet data files are supported.",
         entry.path, Excerpt(entry.format));
  }
  if (entry.content != Content::kData && !entry.is_deletion_vector()) {
    Fail(sqlstate::kUnsupported, "'{}' holds {} deletes. Only deletion vectors are supported.",
         entry.path, entry.content == Content::kEqualityDeletes ? "equality" : "position");
  }
  if (entry.is_deletion_vector() && (!entry.referenced_path || !entry.content_size)) {
    Fail(sqlstate::kCorrupt, "A deletion vector in '{}' lacks its data file or size", entry.path);
  }
}

Literal TypedPartitionValue(const Literal& raw, const table::Type& type) {
  const auto* bytes = std::get_if<std::string>(&raw);
  if (bytes == nullptr) return raw;
  if (type.id == TypeId::kUuid && bytes->size() != 16) {
    return table::ParseLiteral(*bytes, type).value_or(Literal());
  }
  return ValueFromBytes(*bytes, type);
}

std::map<int, table::ColumnStats> StatsOf(const ManifestEntry& entry,
                                          const std::map<int, const table::Type*>& types) {
  std::map<int, table::ColumnStats> stats;
  for (const auto& [id, count] : entry.null_counts) stats[id].null_count = count;
  for (const auto& [id, count] : entry.nan_counts) stats[id].nan_count = count;
  const auto bound = [&](int id, const std::string& bytes) {
    const auto type = types.find(id);
    // Writers disagree on the order of UUIDs.
    if (type == types.end() || type->second->id == TypeId::kUuid) return Literal();
    return ValueFromBytes(bytes, *type->second);
  };
  for (const auto& [id, bytes] : entry.lower_bounds) stats[id].lower = bound(id, bytes);
  for (const auto& [id, bytes] : entry.upper_bounds) stats[id].upper = bound(id, bytes);
  return stats;
}

// Removes from each list the manifests that the other has too.
void DropShared(std::vector<ManifestFile>& a, std::vector<ManifestFile>& b) {
  std::map<std::string, int> lists;
  for (const ManifestFile& manifest : a) lists[manifest.path] |= 1;
  for (const ManifestFile& manifest : b) lists[manifest.path] |= 2;
  const auto shared = [&](const ManifestFile& manifest) { return lists[manifest.path] == 3; };
  std::erase_if(a, shared);
  std::erase_if(b, shared);
}

bool SameVector(const EntryRef& a, const EntryRef& b) {
  if (!a.entry || !b.entry) return a.entry == b.entry;
  return a.entry->path == b.entry->path && a.entry->content_offset == b.entry->content_offset;
}

}  // namespace

table::Positions IcebergFile::ReadDeletes() const {
  if (!vector.entry) return {};
  return InFile(vector_path, [&] {
    table::Positions positions = ParseDeletionVector(
        store->Open(vector_path)
            ->Read(vector.entry->content_offset.value(), vector.entry->content_size.value()));
    if (std::cmp_not_equal(positions.size(), deleted_count)) {
      Fail(sqlstate::kCorrupt, "a deletion vector holds {} rows, but its manifest says {}",
           positions.size(), deleted_count);
    }
    return positions;
  });
}

std::string SnapshotReader::Locate(const std::string& recorded_path) const {
  std::string located = recorded_path;
  size_t shortest_rest = std::string::npos;
  for (const auto& [from, to] : relocations_) {
    const auto rest = storage::Beneath(recorded_path, from);
    if (!rest || rest->empty() || rest->size() >= shortest_rest) continue;
    shortest_rest = rest->size();
    located = storage::JoinPath(to, rest->substr(1));
  }
  return located;
}

std::vector<ManifestFile> SnapshotReader::Manifests(const table::Version& version) const {
  const Snapshot& snapshot = metadata_.SnapshotOf(version);
  if (!snapshot.manifest_list.empty()) {
    const std::string path = Locate(snapshot.manifest_list);
    return InFile(path, [&] { return ParseManifestList(store_->ReadWhole(path)); });
  }
  std::vector<ManifestFile> manifests;
  for (const std::string& path : snapshot.manifests) {
    manifests.push_back({.path = path, .spec_id = metadata_.spec_id, .snapshot_id = version.id});
  }
  return manifests;
}

SnapshotReader::Entries SnapshotReader::Read(const ManifestFile& manifest) const {
  const std::scoped_lock lock(mutex_);
  const auto key = std::pair(manifest.path, manifest.first_row_id);
  if (const auto cached = cache_.find(key); cached != cache_.end()) return cached->second;
  const std::string path = Locate(manifest.path);
  Entries entries = std::make_shared<std::vector<ManifestEntry>>(
      InFile(path, [&] { return ParseManifest(store_->ReadWhole(path), manifest); }));
  if (cached_entries_ + entries->size() <= kCachedEntries) {
    cached_entries_ += entries->size();
    cache_[key] = entries;
  }
  return entries;
}

SnapshotReader::LiveSet SnapshotReader::Collect(const std::vector<ManifestFile>& manifests) const {
  LiveSet live;
  for (const ManifestFile& listed : manifests) {
    const auto manifest = std::make_shared<ManifestFile>(listed);
    const Entries entries = Read(listed);
    for (const ManifestEntry& entry : *entries) {
      if (entry.status == kDeleted) continue;
      CheckSupported(entry);
      const bool is_data = entry.content == Content::kData;
      const std::string& data_path = is_data ? entry.path : entry.referenced_path.value();
      EntryRef& slot = is_data ? live[data_path].first : live[data_path].second;
      if (slot.entry) {
        Fail(sqlstate::kCorrupt, "One snapshot lists {} '{}' twice",
             is_data ? "the data file" : "a deletion vector for", data_path);
      }
      slot = {{entries, &entry}, manifest};
    }
  }
  // A deletion vector may outlive its file.
  std::erase_if(live, [](const auto& file) { return !file.second.first.entry; });
  return live;
}

table::LiveFilePtr SnapshotReader::MakeFile(const LiveSet::mapped_type& entries,
                                            const Types& types) const {
  const auto& [data, vector] = entries;
  const ManifestEntry& entry = *data.entry;
  auto file = std::make_shared<IcebergFile>();
  file->path = Locate(entry.path);
  file->size_bytes = entry.size_bytes;
  file->row_count = entry.record_count;
  file->stats = StatsOf(entry, types);
  file->first_row_id = entry.first_row_id;
  file->version_number = entry.sequence_number.value();
  file->data = data;
  file->store = store_;
  if (vector.entry && vector.entry->sequence_number >= entry.sequence_number) {
    file->vector = vector;
    file->vector_path = Locate(vector.entry->path);
    file->deleted_count = vector.entry->record_count;
  }

  const auto spec = metadata_.specs.find(static_cast<int>(data.manifest->spec_id));
  if (spec == metadata_.specs.end()) {
    Fail(sqlstate::kCorrupt, "'{}' has an unknown partition spec", data.manifest->path);
  }
  for (size_t i = 0; i < spec->second.size() && i < entry.partition.size(); ++i) {
    const PartitionField& field = spec->second[i];
    if (field.transform != "identity" || !types.contains(field.source_id)) continue;
    file->partition_values[field.source_id] =
        TypedPartitionValue(entry.partition[i], *types.at(field.source_id));
  }
  return file;
}

std::vector<table::LiveFilePtr> SnapshotReader::Files(const table::Version& version,
                                                      const table::Schema& schema) const {
  const Types types = TypesOf(schema);
  std::vector<table::LiveFilePtr> files;
  for (const auto& [path, entries] : Collect(Manifests(version))) {
    files.push_back(MakeFile(entries, types));
  }
  std::ranges::stable_sort(files, {}, [](const table::LiveFilePtr& file) {
    return std::pair(file->version_number, file->first_row_id);
  });
  return files;
}

std::vector<table::FileChange> SnapshotReader::Diff(const table::Version& parent,
                                                    const table::Version& version,
                                                    const table::Schema& schema) const {
  const std::vector<ManifestFile> all_before = Manifests(parent);
  const std::vector<ManifestFile> all_after = Manifests(version);
  std::vector<ManifestFile> only_before = all_before;
  std::vector<ManifestFile> only_after = all_after;
  DropShared(only_before, only_after);
  // A plain append is known from its new manifests alone.
  const bool appends =
      only_before.empty() && std::ranges::none_of(only_after, &ManifestFile::holds_deletes);
  LiveSet before = Collect(appends ? only_before : all_before);
  const LiveSet after = Collect(appends ? only_after : all_after);

  const Types types = TypesOf(schema);
  std::vector<table::FileChange> changes;
  for (const auto& [path, entries] : after) {
    const auto old = before.extract(path);
    if (!old) {
      changes.push_back({nullptr, MakeFile(entries, types)});
    } else if (!SameVector(old.mapped().second, entries.second)) {
      changes.push_back({MakeFile(old.mapped(), types), MakeFile(entries, types)});
    }
  }
  for (const auto& [path, entries] : before) changes.push_back({MakeFile(entries, types), nullptr});
  return changes;
}

}  // namespace tarn::iceberg
