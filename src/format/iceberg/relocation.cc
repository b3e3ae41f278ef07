// Rewrites a table's metadata for the location to which its files were copied or moved. Iceberg
// records absolute paths in manifest lists, manifests and delete files, and other engines follow
// those paths.

#include "base/ids.h"
#include "base/json_text.h"
#include "format/iceberg/deletes/puffin.h"
#include "format/iceberg/iceberg_table.h"
#include "format/iceberg/manifests/manifest_writer.h"
#include "format/iceberg/metadata/settings.h"
#include "io/storage/path.h"

namespace tarn::iceberg {
namespace {

// Relocates every path in the document, apart from the paths in its snapshots.
Json RelocatedDocument(Json document, const FileAccess& access, bool is_copy) {
  document["location"] = access.LocateFolder(Get<std::string>(document, "location"));
  document["metadata-log"] = Json::array();
  std::vector<const char*> keys(kDataPathKeys.begin(), kDataPathKeys.end());
  keys.push_back(kMetadataPathKey);
  table::Properties properties = StringMap(document, "properties");
  for (const char* key : keys) {
    if (!properties.contains(key)) continue;
    const std::string folder = access.LocateFolder(properties[key]);
    document["properties"][key] = folder;
    if (is_copy && storage::Beneath(folder, properties[key]) == "")
      document["properties"].erase(key);
  }
  for (const char* list : {"statistics", "partition-statistics"}) {
    if (ArrayMember(document, list).empty()) continue;
    for (Json& file : document[list])
      file["statistics-path"] = access.Locate(Get<std::string>(file, "statistics-path"));
  }
  return document;
}

// Rewrites the manifest lists, manifests and delete files of one table's snapshots. A file that
// several snapshots share is rewritten once.
class Relocator {
 public:
  Relocator(const SnapshotReader& reader, const TableMetadata& next, table::PendingFiles& files)
      : reader_(reader), access_(reader.access()), next_(next), files_(files) {}

  void RelocateSnapshot(const table::Version& version, Json& snapshot) {
    std::vector<ManifestFile> manifests;
    for (ManifestFile manifest : reader_.Manifests(&version)) {
      const auto [known, is_new] = manifests_.try_emplace(manifest.path);
      if (is_new) known->second = Rewrite(manifest);
      if (!known->second) continue;
      manifest.path = known->second->path;
      manifest.length = known->second->length;
      std::ranges::copy(known->second->file_counts, manifest.file_counts);
      std::ranges::copy(known->second->row_counts, manifest.row_counts);
      manifests.push_back(std::move(manifest));
    }
    replaced_.insert(reader_.metadata().SnapshotOf(version).manifest_list);
    snapshot.erase("manifests");
    WriteManifestList(next_, manifests, snapshot, files_);
  }

  // The recorded paths of the files that have been rewritten.
  const std::set<std::string>& replaced() const { return replaced_; }

 private:
  // Returns nothing for a manifest without entries.
  std::optional<ManifestFile> Rewrite(ManifestFile manifest) {
    replaced_.insert(manifest.path);
    // The entries must go on inheriting their first row ids from each manifest list.
    manifest.first_row_id.reset();
    const auto shared = std::make_shared<const ManifestFile>(manifest);
    const SnapshotReader::Entries old = reader_.Read(manifest);
    RewriteVectors(*old);
    std::vector<ManifestEntry> entries;
    for (const ManifestEntry& entry : *old) {
      if (entry.content == Content::kPositionDeletes && !entry.is_deletion_vector() &&
          entry.status != kDeleted) {
        RewritePositions({{old, &entry}, shared});
      }
      const auto rewritten = deletes_.find(IdOf(entry));
      for (ManifestEntry moved :
           rewritten != deletes_.end() ? rewritten->second : std::vector{Located(entry)}) {
        moved.status = entry.status;
        moved.snapshot_id = entry.snapshot_id;
        moved.sequence_number = entry.sequence_number;
        moved.file_sequence_number = entry.file_sequence_number;
        entries.push_back(std::move(moved));
      }
    }
    if (entries.empty()) return std::nullopt;
    return WriteManifest(next_, manifest.spec, entries, manifest.snapshot_id, files_);
  }

  ManifestEntry Located(ManifestEntry entry) const {
    entry.path = access_.Locate(entry.path);
    if (entry.referenced_path) entry.referenced_path = access_.Locate(*entry.referenced_path);
    return entry;
  }

  // A Puffin file also records each vector's data file, and some readers rely on that path.
  void RewriteVectors(const std::vector<ManifestEntry>& entries) {
    const std::string path =
        storage::JoinPath(DataFolder(next_.document), RandomUuid() + "-deletes.puffin");
    PuffinWriter puffin;
    std::vector<ManifestEntry*> written;
    for (const ManifestEntry& entry : entries) {
      if (!entry.is_deletion_vector() || entry.status == kDeleted || deletes_.contains(IdOf(entry)))
        continue;
      if (!entry.referenced_path || !entry.content_size)
        Fail(sqlstate::kCorrupt, "A deletion vector in '{}' lacks its data file or size",
             entry.path);
      ManifestEntry& moved = deletes_[IdOf(entry)].emplace_back(Located(entry));
      const auto range =
          puffin.AddDeletionVector(*moved.referenced_path, ReadDeletionVector(access_, entry));
      moved.path = path;
      moved.content_offset = range.offset;
      moved.content_size = range.length;
      written.push_back(&moved);
      replaced_.insert(entry.path);
    }
    if (written.empty()) return;
    const std::string bytes = std::move(puffin).Finish();
    files_.Write(path, bytes);
    for (ManifestEntry* entry : written) entry->size_bytes = std::ssize(bytes);
  }

  // A delete file that applies to several data files becomes one delete file for each.
  void RewritePositions(const EntryRef& entry) {
    const auto [moved, is_new] = deletes_.try_emplace(IdOf(*entry.entry));
    if (!is_new) return;
    for (const auto& [path, positions] : ReadPositionDeletes(access_, entry)) {
      moved->second.push_back(WritePositionDeletes(
          *access_.io.engine, DataFolder(next_.document),
          {.path = access_.Locate(path), .partition = entry->partition}, positions, files_));
    }
    replaced_.insert(entry->path);
  }

  const SnapshotReader& reader_;
  const FileAccess& access_;
  const TableMetadata& next_;
  table::PendingFiles& files_;
  std::map<std::string, std::optional<ManifestFile>> manifests_;  // By recorded path.
  std::map<EntryId, std::vector<ManifestEntry>> deletes_;  // The new entries for each old entry.
  std::set<std::string> replaced_;
};

}  // namespace

Relocated RelocateTable(const table::Io& io, const MetadataFile& file,
                        const Relocations& relocations, bool is_copy, table::PendingFiles& files) {
  const TableMetadata old = ParseMetadata(file);
  const SnapshotReader reader(io, old, relocations);
  const TableMetadata next =
      TableMetadata::FromJson(RelocatedDocument(old.document, reader.access(), is_copy));
  Json document = next.document;
  Relocator relocator(reader, next, files);
  for (const table::Version& version : old.versions)
    relocator.RelocateSnapshot(version, document["snapshots"][old.SnapshotOf(version).index]);
  Relocated relocated{NextMetadataPath(MetadataFolder(document), file.path)};
  files.Write(relocated.metadata_path, JsonText(document));

  std::set<std::string> obsolete = {file.path,
                                    storage::JoinPath(next.location, "metadata/version-hint.text")};
  for (const std::string& path : relocator.replaced())
    obsolete.insert(reader.access().Locate(path));
  for (const std::string& path : old.metadata_log) obsolete.insert(reader.access().Locate(path));
  std::ranges::copy_if(obsolete, std::back_inserter(relocated.obsolete),
                       [&](const auto& path) { return storage::IsInside(path, next.location); });
  return relocated;
}

}  // namespace tarn::iceberg
