// Opens a table without a catalog, by finding its current metadata file.

#include "base/numbers.h"
#include "base/text.h"
#include "format/iceberg/iceberg.h"
#include "format/iceberg/iceberg_table.h"
#include "format/iceberg/metadata/settings.h"
#include "io/storage/path.h"

namespace tarn::iceberg {
namespace {

// The file that version-hint.text names. A hint is a version number, or a file's name with or
// without its extension.
std::string FollowHint(const std::string& hint_path, std::string_view hint,
                       const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    const std::string_view name = storage::FileName(file);
    if (name == hint || name.starts_with(Format("v{}.", hint)) ||
        name.starts_with(Format("{}.", hint))) {
      return file;
    }
  }
  const auto number = ParseInteger(hint);
  for (const std::string& file : files) {
    if (number && MetadataFileNumber(file) == number) return file;
  }
  Fail(sqlstate::kNoFile, "'{}' names the version '{}', which is not there", hint_path,
       Excerpt(hint));
}

// The last of the consecutively numbered files that start at `path`. A Hadoop table commits by
// creating the next vN.metadata.json, so its hint may be behind.
std::string LastConsecutiveVersion(std::string path, const std::vector<std::string>& files) {
  std::map<std::optional<int64_t>, std::string> numbered;
  for (const std::string& file : files) {
    if (storage::FileName(file).starts_with('v')) numbered[MetadataFileNumber(file)] = file;
  }
  if (!storage::FileName(path).starts_with('v')) return path;
  auto number = MetadataFileNumber(path);
  while (number && *number < INT64_MAX && numbered.contains(*number + 1))
    path = numbered[++*number];
  return path;
}

std::optional<std::string> FindCurrentMetadata(storage::ObjectStore& store,
                                               const std::string& table_folder,
                                               std::vector<std::string>& warnings) {
  const std::string folder = storage::JoinPath(table_folder, "metadata");
  std::vector<std::string> files;
  for (storage::FileStatus& entry : store.List(folder)) {
    if (IsMetadataFile(entry.path)) files.push_back(std::move(entry.path));
  }
  if (files.empty()) return std::nullopt;
  const std::string hint_path = storage::JoinPath(folder, "version-hint.text");
  // A writer that dies while it replaces the hint leaves it empty.
  const std::string hint(store.Stat(hint_path) ? Trim(store.ReadWhole(hint_path)) : "");
  if (!hint.empty()) return LastConsecutiveVersion(FollowHint(hint_path, hint, files), files);

  const std::string& highest = *std::ranges::max_element(files, {}, MetadataFileNumber);
  for (const std::string& other : files) {
    if (&other == &highest || MetadataFileNumber(other) != MetadataFileNumber(highest)) continue;
    Fail(sqlstate::kBadState,
         "'{}' has no version-hint.text, and only its catalog knows which of {} and {} was "
         "committed. Read the table through that catalog, or give the path of the right file.",
         table_folder, storage::FileName(highest), storage::FileName(other));
  }
  warnings.push_back(Format(
      "'{}' has no version-hint.text, so its highest-numbered metadata file, {}, was read. That "
      "version may never have been committed.",
      table_folder, storage::FileName(highest)));
  return highest;
}

}  // namespace

std::string MetadataPathToRegister(const table::Table& table) {
  const auto& opened = dynamic_cast<const IcebergTable&>(table);
  const std::string& path = opened.metadata_path().value();
  if (!storage::Beneath(path, table.location()) &&
      !storage::Beneath(path, opened.metadata_folder())) {
    Fail(sqlstate::kBadState,
         "{} cannot be adopted: its metadata says that its files are in '{}'. CREATE TABLE ... AS "
         "SELECT copies it.",
         table.name(), table.location());
  }
  return path;
}

table::TablePtr OpenPath(const table::Io& io, const std::string& path, const std::string& name,
                         Relocations relocations, std::vector<std::string>& warnings) {
  const auto metadata_path =
      IsMetadataFile(path) ? path : FindCurrentMetadata(*io.store, path, warnings);
  if (!metadata_path) return nullptr;
  // A file that the user names may have been replaced since a remote store cached it.
  if (metadata_path == path) io.store->Stat(path);
  TableMetadata metadata = ReadMetadata(*io.store, *metadata_path);
  if (const std::string write_folder = MetadataFolder(metadata.document);
      metadata_path != path &&
      storage::Beneath(write_folder, storage::JoinPath(metadata.location, "metadata")) != "") {
    Fail(sqlstate::kBadState,
         "{} keeps its metadata in '{}', by its 'write.metadata.path'. Read the table through its "
         "catalog, or give the path of a metadata file there.",
         name, write_folder);
  }
  const std::string_view metadata_folder = storage::Parent(*metadata_path);
  const std::string folder = storage::FileName(metadata_folder) == "metadata" || storage::IsS3(path)
                                 ? std::string(storage::Parent(metadata_folder))
                                 : storage::JoinPath(metadata_folder, "..");
  // A metadata file under a 'write.metadata.path' does not show where the table's folder is.
  if (storage::Beneath(MetadataFolder(metadata.document), metadata.location) == "/metadata")
    relocations.emplace(metadata.location, folder);
  return std::make_shared<IcebergTable>(
      IcebergRegistration{.io = io, .name = name, .relocations = std::move(relocations)},
      std::move(metadata), *metadata_path);
}

}  // namespace tarn::iceberg
