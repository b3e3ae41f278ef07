// Writes a table's metadata again for the place where its files now lie. Iceberg records absolute
// paths in manifest lists, manifests and delete files, and other engines follow them.

#include "base/ids.h"
#include "base/json_text.h"
#include "format/iceberg/deletes/puffin.h"
#include "format/iceberg/iceberg_table.h"
#include "format/iceberg/manifests/manifest_writer.h"
#include "format/iceberg/metadata/settings.h"
#include "io/storage/path.h"

namespace tarn::iceberg {
namespace {

// Everything but the snapshots.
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

// Rewrites the files of one table's snapshots, each once however many snapshots share it.
class Relocator {
 public:
  Relocator(const SnapshotReader& reader, const Metadata& next, table::PendingFiles& files)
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

  // The recorded paths of the files that have been written again.
  const std::set<std::string>& replaced() const { return replaced_; }

 private:
  // Gives nothing for a manifest without entries.
  std::optional<ManifestFile> Rewrite(ManifestFile manifest) {
    replaced_.insert(manifest.path);
    manifest.first_row_id.reset();  // so that the entries go on inheriting theirs from each list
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

  // A Puffin file names each vector's data file too, and some readers go by that.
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
      const auto extent =
          puffin.AddDeletionVector(*moved.referenced_path, ReadDeletionVector(access_, entry));
      moved.path = path;
      moved.content_offset = extent.offset;
      moved.content_size = extent.length;
      written.push_back(&moved);
      replaced_.insert(entry.path);
    }
    if (written.empty()) return;
    const std::string bytes = std::move(puffin).Finish();
    files_.Write(path, bytes);
    for (ManifestEntry* entry : written) entry->size_bytes = std::ssize(bytes);
  }

  // A file that serves several data files becomes one file for each.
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
  const Metadata& next_;
  table::PendingFiles& files_;
  std::map<std::string, std::optional<ManifestFile>> manifests_;  // by recorded path
  std::map<EntryId, std::vector<ManifestEntry>> deletes_;
  std::set<std::string> replaced_;
};

}  // namespace

Relocated RelocateTable(const table::Io& io, const Stored& stored, const Relocations& relocations,
                        bool is_copy, table::PendingFiles& files) {
  const Metadata old = ParseMetadata(stored);
  const SnapshotReader reader(io, old, relocations);
  const Metadata next =
      Metadata::FromJson(RelocatedDocument(old.document, reader.access(), is_copy));
  Json document = next.document;
  Relocator relocator(reader, next, files);
  for (const table::Version& version : old.versions)
    relocator.RelocateSnapshot(version, document["snapshots"][old.SnapshotOf(version).place]);
  Relocated relocated{NextMetadataPath(MetadataFolder(document), stored.path)};
  files.Write(relocated.metadata_path, JsonText(document));

  std::set<std::string> obsolete = {stored.path,
                                    storage::JoinPath(next.location, "metadata/version-hint.text")};
  for (const std::string& path : relocator.replaced())
    obsolete.insert(reader.access().Locate(path));
  for (const std::string& path : old.metadata_log) obsolete.insert(reader.access().Locate(path));
  std::ranges::copy_if(obsolete, std::back_inserter(relocated.obsolete),
                       [&](const auto& path) { return storage::IsInside(path, next.location); });
  return relocated;
}

}  // namespace tarn::iceberg
