#include "format/iceberg/manifests/snapshot_reader.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "format/iceberg/metadata/values.h"
#include "io/storage/routed_store.h"

namespace tarn::iceberg {
namespace {

using table::TypeId;
using Types = std::map<int, const table::Type*>;

constexpr size_t kCachedEntries = 200'000;

void CollectTypes(const std::vector<table::Field>& fields, Types& types) {
  for (const table::Field& field : fields) {
    if (!field.type.is_nested()) types[field.id] = &field.type;
    if (field.type.id == TypeId::kStruct) CollectTypes(field.type.children, types);
  }
}

void EraseMapped(const std::vector<table::NameMapping>& mappings, Types& types) {
  for (const table::NameMapping& mapping : mappings) {
    if (mapping.field_id && !mapping.names.empty()) types.erase(*mapping.field_id);
    EraseMapped(mapping.children, types);
  }
}

std::map<int, table::ColumnStats> StatsOf(const ManifestEntry& entry, const Types& types) {
  std::map<int, table::ColumnStats> stats;
  const auto read = [&](const auto& by_id, const auto& store) {
    for (const auto& [id, value] : by_id) {
      if (const auto type = types.find(id); type != types.end()) {
        store(stats[id], value, *type->second);
      }
    }
  };
  read(entry.null_counts,
       [](auto& column, int64_t count, const auto&) { column.null_count = count; });
  read(entry.nan_counts,
       [](auto& column, int64_t count, const auto&) { column.nan_count = count; });
  read(entry.lower_bounds, [](auto& column, const auto& bytes, const auto& type) {
    column.lower = BoundFromBytes(bytes, type);
  });
  read(entry.upper_bounds, [](auto& column, const auto& bytes, const auto& type) {
    column.upper = BoundFromBytes(bytes, type);
  });
  return stats;
}

// The range of each partition field. Empty if the manifest has no partition summaries.
std::vector<table::PartitionRange> RangesOf(const ManifestFile& manifest) {
  const std::vector<table::PartitionField>& fields = manifest.spec->fields;
  if (manifest.partitions.size() != fields.size()) return {};
  std::vector<table::PartitionRange> ranges(fields.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    const PartitionSummary& summary = manifest.partitions[i];
    table::ColumnStats& stats = ranges[i].stats;
    if (summary.lower) stats.lower = BoundFromBytes(*summary.lower, fields[i].type);
    if (summary.upper) stats.upper = BoundFromBytes(*summary.upper, fields[i].type);
    if (!summary.contains_null) stats.null_count = 0;
    if (summary.contains_nan == false) stats.nan_count = 0;
    ranges[i].all_null =
        summary.contains_null && !summary.lower && !summary.upper && !fields[i].type.is_float();
  }
  return ranges;
}

// Finds the data files whose rows may differ between two snapshots, from the entries that only one
// of the snapshots has.
class AffectedFiles {
 public:
  AffectedFiles(const LiveEntries& before, const LiveEntries& after, const FileAccess& access) {
    std::map<EntryId, const EntryRef*> unshared;
    for (const auto* entries : {&before.data, &before.deletes, &after.data, &after.deletes}) {
      for (const EntryRef& entry : *entries) {
        if (const auto [at, is_new] = unshared.emplace(IdOf(*entry.entry), &entry); !is_new)
          unshared.erase(at);
      }
    }
    for (const auto& [id, entry] : unshared) {
      const ManifestEntry& file = *entry->entry;
      const table::PartitionSpec& spec = *entry->manifest->spec;
      const auto path = file.content == Content::kData ? file.path : ReferencedDataFile(file);
      if (path && file.content != Content::kEqualityDeletes) {
        paths_.insert(access.Canonical(*path));
      } else {
        knows_paths_ = false;
        is_everywhere_ |= !spec.is_partitioned();
      }
      partitions_[spec.id].insert({table::PartitionKey(&spec, file.partition), file.partition});
    }
  }

  // The canonical paths of the affected files. Null if any file of an affected partition may
  // differ.
  const std::set<std::string>* paths() const { return knows_paths_ ? &paths_ : nullptr; }

  // Whether the file is in an affected partition.
  bool Has(const table::DataFile& file) const {
    const auto partitions = partitions_.find(file.spec->id);
    return is_everywhere_ ||
           (partitions != partitions_.end() &&
            partitions->second.contains(table::PartitionKey(file.spec.get(), file.partition)));
  }

  // Whether the manifest may list an affected file, or a delete file that applies to one.
  bool MayBeIn(const ManifestFile& manifest) const {
    if (is_everywhere_ || (manifest.holds_deletes && !manifest.spec->is_partitioned())) return true;
    const auto partitions = partitions_.find(manifest.spec->id);
    if (partitions == partitions_.end()) return false;
    const std::vector<table::PartitionRange> ranges = RangesOf(manifest);
    return std::ranges::any_of(partitions->second, [&](const auto& entry) {
      return table::MayHold(ranges, entry.second);
    });
  }

 private:
  std::set<std::string> paths_;
  std::map<int, std::map<std::string, table::Partition>> partitions_;  // By spec id.
  bool knows_paths_ = true;
  bool is_everywhere_ = false;
};

// Removes from each list the manifests that the other has too.
void DropShared(std::vector<ManifestFile>& a, std::vector<ManifestFile>& b) {
  std::map<std::string, int> lists;
  for (const ManifestFile& manifest : a) lists[manifest.path] |= 1;
  for (const ManifestFile& manifest : b) lists[manifest.path] |= 2;
  const auto shared = [&](const ManifestFile& manifest) { return lists[manifest.path] == 3; };
  std::erase_if(a, shared);
  std::erase_if(b, shared);
}

}  // namespace

SnapshotReader::SnapshotReader(table::Io io, const TableMetadata& metadata, Relocations relocations)
    : metadata_(metadata),
      access_(std::make_shared<FileAccess>(
          FileAccess{std::move(io), std::move(relocations), metadata.name_mapping})) {}

void SnapshotReader::InheritCache(const SnapshotReader& earlier) {
  const std::scoped_lock lock(earlier.mutex_);
  cache_ = earlier.cache_;
  cached_entries_ = earlier.cached_entries_;
  has_inherited_ = true;
}

size_t SnapshotReader::cached_entries() const {
  const std::scoped_lock lock(mutex_);
  return cached_entries_;
}

std::vector<ManifestFile> SnapshotReader::Manifests(const table::Version* version) const {
  if (version == nullptr) return {};
  if (const std::scoped_lock lock(mutex_); last_list_ && last_list_->first == version->id) {
    return last_list_->second;
  }
  const Snapshot& snapshot = metadata_.SnapshotOf(*version);
  std::vector<ManifestFile> manifests;
  if (snapshot.manifest_list.empty()) {
    for (const std::string& path : snapshot.manifests) {
      manifests.push_back({.path = path, .spec_id = metadata_.spec_id, .snapshot_id = version->id});
    }
  } else {
    const std::string path = access_->Locate(snapshot.manifest_list);
    manifests = InFile(path, [&] { return ParseManifestList(access_->io.store->ReadWhole(path)); });
  }
  for (ManifestFile& manifest : manifests) {
    const auto spec = metadata_.specs.find(static_cast<int>(manifest.spec_id));
    if (spec == metadata_.specs.end()) {
      Fail(sqlstate::kCorrupt, "'{}' has an unknown partition spec", manifest.path);
    }
    manifest.spec = spec->second;
    if (!manifest.has_counts()) FillCounts(manifest, *Read(manifest));
  }
  const std::scoped_lock lock(mutex_);
  last_list_.emplace(version->id, manifests);
  if (version->id == metadata_.current_id && std::exchange(has_inherited_, false)) {
    std::unordered_set<std::string_view> listed;
    for (const ManifestFile& manifest : manifests) listed.insert(manifest.path);
    std::erase_if(cache_, [&](const auto& cached) { return !listed.contains(cached.first.first); });
    cached_entries_ = 0;
    for (const auto& [key, entries] : cache_) cached_entries_ += entries->size();
  }
  return manifests;
}

SnapshotReader::Entries SnapshotReader::Read(const ManifestFile& manifest) const {
  const auto key = std::pair(manifest.path, manifest.first_row_id);
  if (const std::scoped_lock lock(mutex_); cache_.contains(key)) return cache_.at(key);
  // Sessions share this reader, so the lock is not held during the read.
  const std::string path = access_->Locate(manifest.path);
  Entries entries = std::make_shared<std::vector<ManifestEntry>>(
      InFile(path, [&] { return ParseManifest(access_->io.store->ReadWhole(path), manifest); }));
  const std::scoped_lock lock(mutex_);
  if (cached_entries_ + entries->size() <= kCachedEntries && cache_.emplace(key, entries).second)
    cached_entries_ += entries->size();
  return entries;
}

LiveEntries SnapshotReader::Collect(const std::vector<ManifestFile>& manifests) const {
  LiveEntries live;
  std::vector<std::string> paths;
  for (const ManifestFile& listed : manifests) paths.push_back(access_->Locate(listed.path));
  size_t position = 0;
  for (const ManifestFile& listed : manifests) {
    storage::PrefetchFrom(*access_->io.store, paths, position++);
    const auto manifest = std::make_shared<ManifestFile>(listed);
    const Entries entries = Read(listed);
    for (const ManifestEntry& entry : *entries) {
      if (entry.status == kDeleted) continue;
      (entry.content == Content::kData ? live.data : live.deletes)
          .push_back({{entries, &entry}, manifest});
    }
  }
  return live;
}

std::vector<std::shared_ptr<const IcebergFile>> SnapshotReader::FilesIn(
    const std::vector<ManifestFile>& manifests, const table::Schema& schema,
    const table::Predicate& filter, const std::set<std::string>* only_paths) const {
  Types types;
  CollectTypes(schema.fields, types);
  // In a file without field ids, a field that the name mapping lacks reads as null, whatever null
  // count the manifest has.
  Types unmapped = metadata_.name_mapping.empty() ? Types() : types;
  EraseMapped(metadata_.name_mapping, unmapped);
  LiveEntries live = Collect(manifests);
  const DeleteIndex index(std::move(live.deletes), metadata_, *access_);
  std::vector<std::shared_ptr<const IcebergFile>> files;
  std::unordered_set<std::string_view> seen;
  for (const EntryRef& entry : live.data) {
    if (only_paths != nullptr && !only_paths->contains(access_->Canonical(entry->path))) continue;
    if (!seen.insert(entry->path).second) {
      Fail(sqlstate::kCorrupt, "One snapshot lists the data file '{}' twice", entry->path);
    }
    auto file = std::make_shared<IcebergFile>();
    static_cast<table::DataFile&>(*file) = access_->Describe(entry);
    file->stats = StatsOf(*entry.entry, types);
    for (const auto& [id, type] : unmapped) file->stats[id].null_count.reset();
    if (!table::MayMatch(filter, *file)) continue;
    file->first_row_id = entry->first_row_id;
    file->version_number = entry->sequence_number.value();
    file->data = entry;
    file->access = access_;
    file->deletes = index.For(entry);
    file->deleted_count = file->deletes.Count();
    files.push_back(std::move(file));
  }
  std::ranges::stable_sort(files, {}, [](const auto& file) {
    return std::pair(file->version_number, file->first_row_id);
  });
  return files;
}

std::vector<table::LiveFilePtr> SnapshotReader::Files(const table::Version& version,
                                                      const table::Schema& schema,
                                                      const table::Predicate& filter) const {
  std::vector<ManifestFile> manifests = Manifests(&version);
  std::erase_if(manifests, [&](const ManifestFile& manifest) {
    return !table::MayMatch(filter, *manifest.spec, RangesOf(manifest));
  });
  const auto files = FilesIn(manifests, schema, filter);
  return {files.begin(), files.end()};
}

std::vector<table::FileChange> SnapshotReader::Diff(const table::Version* from,
                                                    const table::Version& to,
                                                    const table::Schema& schema) const {
  std::vector<ManifestFile> all_before = Manifests(from);
  std::vector<ManifestFile> all_after = Manifests(&to);
  std::vector<ManifestFile> only_before = all_before;
  std::vector<ManifestFile> only_after = all_after;
  DropShared(only_before, only_after);
  // If the commits only appended, their new manifests are all that need be read.
  const bool appends =
      only_before.empty() && std::ranges::none_of(only_after, &ManifestFile::holds_deletes);
  const AffectedFiles affected(Collect(only_before), Collect(only_after), *access_);
  for (auto* manifests : {&all_before, &all_after}) {
    std::erase_if(*manifests,
                  [&](const ManifestFile& manifest) { return !affected.MayBeIn(manifest); });
  }
  std::map<std::string_view, std::shared_ptr<const IcebergFile>> before;
  for (const auto& file : FilesIn(appends ? only_before : all_before, schema, {}, affected.paths()))
    before[file->path] = file;
  std::vector<table::FileChange> changes;
  for (const auto& file : FilesIn(appends ? only_after : all_after, schema, {}, affected.paths())) {
    // A manifest that was read for an affected partition may list files of other partitions, and
    // the other snapshot's manifests of those partitions may have been skipped.
    if (!affected.Has(*file)) continue;
    const auto old = before.extract(file->path);
    if (!old) {
      changes.push_back({nullptr, file});
    } else if (!old.mapped()->deletes.SameAs(file->deletes)) {
      changes.push_back({old.mapped(), file});
    }
  }
  for (const auto& [path, file] : before) {
    if (affected.Has(*file)) changes.push_back({file, nullptr});
  }
  return changes;
}

}  // namespace tarn::iceberg
