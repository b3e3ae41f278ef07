#include "catalog/sqlite/move.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>

#include "base/error.h"
#include "catalog/catalog.h"
#include "format/iceberg/iceberg.h"
#include "io/storage/local/store.h"
#include "io/storage/path.h"

// A catalog's file is on the local disk whatever store its tables use, so this code looks only at
// the local disk.
namespace tarn::catalog {
namespace {

using storage::JoinPath;

bool Exists(std::string_view path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

// Whether two paths lead to the same place. Two hard links to a file count as different places,
// since a copy may consist of hard links.
bool IsSamePlace(std::string_view a, std::string_view b) {
  namespace fs = std::filesystem;
  std::error_code error;
  return fs::equivalent(a, b, error) &&
         (fs::is_directory(a, error) || fs::canonical(a, error) == fs::canonical(b, error));
}

std::string TableFolderOf(std::string_view metadata_file) {
  return std::string(storage::WithoutFileScheme(storage::Parent(storage::Parent(metadata_file))));
}

// Whether the Iceberg metadata in `candidate` was written for `folder`.
bool IsIcebergCopy(const std::string& candidate, const std::string& folder) {
  const auto disk = storage::MakeLocalStore();
  for (const storage::FileStatus& file : disk->List(JoinPath(candidate, "metadata"))) {
    if (!file.path.ends_with(".metadata.json") || file.size_bytes == 0) continue;
    const Json document = iceberg::ReadMetadataFile(*disk, file.path).document;
    return storage::Beneath(GetOptional<std::string>(document, "location").value_or(""), folder) ==
           "";
  }
  return false;
}

// Whether `candidate` is a copy of the Delta table in `folder`. A Delta log records no location, so
// an entry that both logs have is compared. `otherwise` decides if they share no entry.
bool IsDeltaCopy(const std::string& candidate, const std::string& folder, bool otherwise) {
  const auto disk = storage::MakeLocalStore();
  const std::vector<storage::FileStatus> log = disk->List(JoinPath(candidate, "_delta_log"));
  for (const storage::FileStatus& file : log) {
    const std::string twin = folder + file.path.substr(candidate.size());
    if (file.path.ends_with(".json") && Exists(twin))
      return disk->ReadWhole(file.path) == disk->ReadWhole(twin);
  }
  return !log.empty() && otherwise;
}

// Finds the folder that `home` was copied from. That is the prefix of `path` whose replacement by
// `home` leads to a copy of `path`.
std::optional<std::string> FindOldHome(const std::string& home, const std::string& path,
                                       const std::function<bool(const std::string&)>& is_copy) {
  if (!path.starts_with('/') || (storage::Beneath(path, home) && Exists(path))) return std::nullopt;
  for (size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    const std::string candidate = JoinPath(home, path.substr(end + 1));
    if (Exists(candidate) && !IsSamePlace(candidate, path) && is_copy(candidate))
      return path.substr(0, end);
  }
  return std::nullopt;
}

}  // namespace

std::optional<CatalogMove> CatalogMove::Between(std::vector<std::string> old_files,
                                                std::string new_file) {
  std::erase_if(old_files, [&](const std::string& old) {
    return old == new_file || (storage::FileName(old) == storage::FileName(new_file) &&
                               IsSamePlace(storage::Parent(old), storage::Parent(new_file)));
  });
  if (old_files.empty()) return std::nullopt;
  std::ranges::stable_partition(old_files, Exists);
  return CatalogMove(std::move(old_files), std::move(new_file));
}

std::set<std::string> CatalogMove::EquivalentPaths(const std::string& file,
                                                   const Contents& contents) {
  std::set<std::string> folders;
  for (const auto* paths :
       {&contents.metadata_files, &contents.delta_folders, &contents.catalog_files}) {
    for (const std::string& recorded : *paths) {
      const std::string_view path = storage::WithoutFileScheme(recorded);
      if (!path.starts_with('/') || storage::Beneath(path, storage::Parent(file))) continue;
      for (size_t end = path.find('/', 1); end != path.npos; end = path.find('/', end + 1))
        folders.emplace(path.substr(0, end));
    }
  }
  std::set<std::string> equivalents = {file};
  for (const std::string& folder : folders) {
    if (IsSamePlace(folder, storage::Parent(file)))
      equivalents.insert(JoinPath(folder, storage::FileName(file)));
  }
  return equivalents;
}

std::optional<CatalogMove> CatalogMove::Infer(const std::string& file, const Contents& contents) {
  const std::string home(storage::Parent(file));
  std::set<std::string> named = {file};
  for (const std::string& path : contents.metadata_files) named.insert(TableFolderOf(path));
  for (const auto* paths : {&contents.delta_folders, &contents.catalog_files}) {
    for (const std::string& path : *paths) named.emplace(storage::WithoutFileScheme(path));
  }
  const bool has_tables_at_home = std::ranges::any_of(named, [&](const std::string& path) {
    return path != file && storage::Beneath(path, home) && Exists(path);
  });
  std::optional<std::string> old_home;
  const auto look_for = [&](std::string_view recorded, const auto& is_copy) {
    const std::string path(storage::WithoutFileScheme(recorded));
    if (old_home) return;
    old_home = FindOldHome(home, path, [&](const std::string& candidate) {
      return !named.contains(candidate) && is_copy(candidate, path);
    });
  };
  for (const std::string& path : contents.metadata_files)
    look_for(TableFolderOf(path), IsIcebergCopy);
  for (const std::string& path : contents.delta_folders) {
    look_for(path, [&](const std::string& candidate, const std::string& folder) {
      return IsDeltaCopy(candidate, folder, !has_tables_at_home);
    });
  }
  for (const std::string& path : contents.catalog_files)
    look_for(path, [&](const std::string&, const std::string&) { return !has_tables_at_home; });
  return old_home ? Between({JoinPath(*old_home, storage::FileName(file))}, file) : std::nullopt;
}

std::string CatalogMove::new_folder() const { return std::string(storage::Parent(new_file_)); }

bool CatalogMove::IsInOldFolder(std::string_view path) const {
  return std::ranges::any_of(old_files_, [&](const std::string& old) {
    return storage::Beneath(path, storage::Parent(old)).has_value();
  });
}

std::map<std::string, std::string> CatalogMove::Relocations() const {
  std::map<std::string, std::string> relocations;
  for (const std::string& old : old_files_)
    relocations.emplace(storage::Parent(old), ToLocation(new_folder()));
  return relocations;
}

std::string CatalogMove::NewPathOf(const std::string& path) const {
  for (const std::string& old_file : old_files_) {
    const std::string old_folder(storage::Parent(old_file));
    const std::optional<std::string_view> rest = storage::Beneath(path, old_folder);
    if (!rest || storage::IsS3(path) || old_folder == new_folder()) continue;
    // A path with a wildcard may be a glob, which counts as existing if the folder before the
    // wildcard exists.
    std::string fixed(*rest);
    if (!Exists(old_folder + fixed) && !Exists(new_folder() + fixed)) fixed = FixedPart(fixed);
    const std::string old_place = old_folder + fixed;
    const std::string new_place = new_folder() + fixed;
    if (Exists(old_place) && (!Exists(new_place) || IsSamePlace(old_place, new_place))) continue;
    return Format("{}{}{}", path.starts_with("file:") ? "file://" : "", new_folder(), *rest);
  }
  return path;
}

bool CatalogMove::CarriesAll(const std::string& folder) const {
  if (!Carries(folder)) return false;
  const std::string old_place(storage::WithoutFileScheme(folder));
  const std::string new_place(storage::WithoutFileScheme(NewPathOf(folder)));
  // If the original is not visible, any link that leaves the warehouse may lead to the original.
  const auto leads_back = [&](const std::string& path) {
    const std::string twin = old_place + path.substr(new_place.size());
    return Exists(twin) ? IsSamePlace(twin, path)
                        : !storage::Beneath(LocalPath("folder", path), new_folder());
  };
  std::error_code error;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(new_place, error)) {
    if (entry.is_symlink(error) && entry.is_directory(error) && leads_back(entry.path()))
      return false;
  }
  return !leads_back(new_place);
}

std::string CatalogMove::ReadOnlyReason() const {
  return Format(
      "The catalog '{}' was copied or moved from '{}', and is read-only until its tables record "
      "where they now lie. The original is not touched. Run: RELOCATE WAREHOUSE",
      new_file_, old_file());
}

}  // namespace tarn::catalog
