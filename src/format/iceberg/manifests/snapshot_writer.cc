#include "format/iceberg/manifests/snapshot_writer.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/ids.h"
#include "format/iceberg/deletes/puffin.h"
#include "format/iceberg/manifests/manifest_writer.h"
#include "format/iceberg/metadata/settings.h"
#include "format/table/counters.h"
#include "io/storage/path.h"

namespace tarn::iceberg {
namespace {

const IcebergFile& AsIcebergFile(const table::LiveFilePtr& file) {
  return dynamic_cast<const IcebergFile&>(*file);
}

// The already deleted positions that a file's new delete file must repeat. A deletion vector hides
// all position delete files, whereas a new position delete file replaces only the delete files that
// apply to this data file alone.
table::Positions PositionsToRepeat(const IcebergFile& file, bool by_vector) {
  table::Positions positions = file.ReadVector();
  for (const auto& old : file.deletes.positions) {
    if (by_vector || ReferencedDataFile(*old->entry().entry)) {
      positions.Add(old->Read(*file.access, file.data->path));
    }
  }
  return positions;
}

bool IsSmall(const ManifestFile& manifest) {
  return std::cmp_less(manifest.live_files(), kManifestEntries / 2);
}

// Gives a first row id to each data manifest that lacks one. Returns the next unused row id.
int64_t AssignRowIds(std::vector<ManifestFile>& manifests, int64_t next_row_id) {
  for (ManifestFile& manifest : manifests) {
    if (manifest.holds_deletes || manifest.first_row_id) continue;
    manifest.first_row_id = next_row_id;
    next_row_id = table::Checked(next_row_id + manifest.live_rows(), "next-row-id");
  }
  return next_row_id;
}

}  // namespace

SnapshotWriter::SnapshotWriter(const TableMetadata& next, const SnapshotReader& reader,
                               const table::Version* parent, const table::Change& change,
                               table::PendingFiles& files)
    : next_(next), change_(change), snapshot_id_(RandomPositive()) {
  Groups<ManifestEntry> added;
  const std::map<int, MetricsMode> modes = MetricsModes(next);
  for (const table::DataFile& file : change.files.added) {
    added[{file.spec->id, false}].push_back(DataEntry(file, next.schema(), modes));
  }
  for (const table::LiveFilePtr& file : change.files.removed) RemoveEntry(AsIcebergFile(file).data);
  AddDeletes(*reader.access().io.engine, added, files);
  if (!change.files.removed.empty() || change.intent.purges) RemoveUnusedDeletes(reader, parent);
  for (auto& [group, entries] : added) {
    for (ManifestEntry& entry : entries) {
      entry.snapshot_id = snapshot_id_;
      summary_.Count(entry, true);
    }
    std::ranges::move(
        WriteManifests(next, next.specs.at(group.first), std::move(entries), snapshot_id_, files),
        std::back_inserter(added_));
  }
}

void SnapshotWriter::AddDeletes(table::Engine& engine, Groups<ManifestEntry>& added,
                                table::PendingFiles& files) {
  const bool by_vector = next_.format_version >= 3;
  const std::string folder = DataFolder(next_.document);
  const std::string puffin_path = storage::JoinPath(folder, RandomUuid() + "-deletes.puffin");
  PuffinWriter puffin;
  std::vector<std::pair<int, ManifestEntry>> entries;
  const auto write = [&](int spec_id, const ManifestEntry& data,
                         const table::Positions& positions) {
    if (!by_vector) {
      entries.emplace_back(spec_id, WritePositionDeletes(engine, folder, data, positions, files));
      return;
    }
    const auto range = puffin.AddDeletionVector(data.path, positions);
    entries.emplace_back(spec_id,
                         ManifestEntry{.content = Content::kPositionDeletes,
                                       .path = puffin_path,
                                       .format = "PUFFIN",
                                       .partition = data.partition,
                                       .record_count = static_cast<int64_t>(positions.size()),
                                       .referenced_path = data.path,
                                       .content_offset = range.offset,
                                       .content_size = range.length});
  };
  for (const auto& [group, data_entries] : added) {
    for (const ManifestEntry& data : data_entries) {
      const auto deleted = change_.files.deleted_from_added.find(data.path);
      if (deleted != change_.files.deleted_from_added.end())
        write(group.first, data, deleted->second);
    }
  }
  for (const table::RowDeletes& deletes : change_.files.deleted) {
    const IcebergFile& file = AsIcebergFile(deletes.file);
    table::Positions positions = PositionsToRepeat(file, by_vector);
    positions.Add(deletes.positions);
    for (const EntryRef& old : file.deletes.FileScoped()) RemoveEntry(old);
    if (std::cmp_equal(positions.size(), file.row_count)) {
      RemoveEntry(file.data);
    } else {
      write(file.spec->id, *file.data.entry, positions);
    }
  }
  if (by_vector && !entries.empty()) {
    const std::string bytes = std::move(puffin).Finish();
    files.Write(puffin_path, bytes);
    for (auto& [spec_id, entry] : entries) entry.size_bytes = static_cast<int64_t>(bytes.size());
  }
  for (auto& [spec_id, entry] : entries) added[{spec_id, true}].push_back(std::move(entry));
}

void SnapshotWriter::RemoveEntry(const EntryRef& entry) {
  if (!removed_.insert(IdOf(*entry.entry)).second) return;
  removed_from_.insert(entry.manifest->path);
  summary_.Count(*entry.entry, false);
}

void SnapshotWriter::RemoveUnusedDeletes(const SnapshotReader& reader,
                                         const table::Version* parent) {
  const std::vector<ManifestFile> manifests = reader.Manifests(parent);
  if (std::ranges::none_of(manifests, &ManifestFile::holds_deletes)) return;
  LiveEntries live = reader.Collect(manifests);
  std::erase_if(live.data,
                [&](const EntryRef& file) { return removed_.contains(IdOf(*file.entry)); });
  const DeleteIndex index(std::move(live.deletes), reader.metadata(), reader.access());
  for (const EntryRef& unused : index.Unused(live.data)) RemoveEntry(unused);
}

// Merges `manifests` into new manifests, which are appended to `out`. Returns the number of entries
// that were marked as deleted.
size_t SnapshotWriter::Rewrite(const SnapshotReader& reader,
                               const std::vector<ManifestFile>& manifests,
                               std::vector<ManifestFile>& out, table::PendingFiles& files) const {
  size_t removed_count = 0;
  std::vector<ManifestEntry> entries;
  for (const ManifestFile& manifest : manifests) {
    const SnapshotReader::Entries old = reader.Read(manifest);
    for (ManifestEntry entry : *old) {
      if (entry.status == kDeleted) continue;
      entry.status = removed_.contains(IdOf(entry)) ? kDeleted : kExisting;
      if (entry.status == kDeleted) {
        ++removed_count;
        entry.snapshot_id = snapshot_id_;
        // Bounds hold the values of rows that may have to be erased.
        entry.lower_bounds.clear();
        entry.upper_bounds.clear();
      }
      entries.push_back(std::move(entry));
    }
    if (&manifest == &manifests.back() || entries.size() >= 10 * kManifestEntries) {
      std::ranges::move(WriteManifests(next_, next_.specs.at(manifest.spec->id),
                                       std::exchange(entries, {}), snapshot_id_, files),
                        std::back_inserter(out));
    }
  }
  return removed_count;
}

// The parent's manifests, after rewriting each manifest that loses an entry and merging the small
// manifests. Nothing if the parent lacks an entry that the change removes.
std::optional<std::vector<ManifestFile>> SnapshotWriter::CarryOver(
    const SnapshotReader& reader, const table::Version* parent, table::PendingFiles& files) const {
  std::vector<ManifestFile> old = reader.Manifests(parent);
  std::erase_if(old, [&](ManifestFile& manifest) {
    // Count the entries before dropping a manifest, in case the manifest list's counts are wrong.
    if (manifest.live_files() == 0) FillCounts(manifest, *reader.Read(manifest));
    return manifest.live_files() == 0;
  });
  const auto is_source = [&](const ManifestFile& m) { return removed_from_.contains(m.path); };
  // Another writer may have moved the entries to be removed into other manifests.
  const bool moved = std::cmp_less(std::ranges::count_if(old, is_source), removed_from_.size());
  const auto loses_entry = [&](const ManifestFile& manifest) {
    // The entry of a file that an earlier commit removed still has its partition's values.
    if (change_.intent.purges && manifest.file_counts[kDeleted] != 0) return true;
    if (!moved) return is_source(manifest);
    return std::ranges::any_of(*reader.Read(manifest), [&](const ManifestEntry& entry) {
      return entry.status != kDeleted && removed_.contains(IdOf(entry));
    });
  };
  Groups<ManifestFile> groups;
  for (ManifestFile& manifest : old) {
    groups[{manifest.spec->id, manifest.holds_deletes}].push_back(std::move(manifest));
  }
  const int64_t merge_at = change_.intent.changes_rows ? ManifestsBeforeMerge(next_) : 0;
  std::vector<ManifestFile> carried;
  size_t removed_count = 0;
  for (auto& [group, manifests] : groups) {
    const bool merge = std::ranges::count_if(manifests, IsSmall) >= std::max<int64_t>(merge_at, 2);
    std::vector<ManifestFile> rewritten;
    for (ManifestFile& manifest : manifests) {
      const bool rewrite = (merge && IsSmall(manifest)) || loses_entry(manifest);
      (rewrite ? rewritten : carried).push_back(std::move(manifest));
    }
    removed_count += Rewrite(reader, rewritten, carried, files);
  }
  if (removed_count < removed_.size()) return std::nullopt;
  return carried;
}

std::optional<Json> SnapshotWriter::Attempt(const SnapshotReader& reader,
                                            const table::Version* parent, int64_t timestamp_ms,
                                            table::PendingFiles& files) const {
  const TableMetadata& base = reader.metadata();
  const std::optional<std::vector<ManifestFile>> carried = CarryOver(reader, parent, files);
  if (!carried) return std::nullopt;
  std::vector<ManifestFile> manifests = added_;
  manifests.insert(manifests.end(), carried->begin(), carried->end());
  const int64_t sequence = table::Checked(base.last_sequence_number + 1, "sequence-number");
  for (ManifestFile& manifest : manifests) {
    manifest.sequence_number = std::min(manifest.sequence_number, sequence);
    manifest.min_sequence_number = std::min(manifest.min_sequence_number, sequence);
  }
  Json snapshot = {{"sequence-number", sequence},
                   {"snapshot-id", snapshot_id_},
                   {"timestamp-ms", timestamp_ms},
                   {"summary", summary_.ToJson(change_, parent != nullptr
                                                            ? std::optional(base.SummaryOf(*parent))
                                                            : std::nullopt)},
                   {"schema-id", next_.schema_id}};
  if (parent != nullptr) snapshot["parent-snapshot-id"] = parent->id;
  if (next_.format_version >= 3) {
    snapshot["first-row-id"] = base.next_row_id;
    snapshot["added-rows"] = AssignRowIds(manifests, base.next_row_id) - base.next_row_id;
  }
  WriteManifestList(next_, manifests, snapshot, files);
  return snapshot;
}

}  // namespace tarn::iceberg
