#include "engine/files/listing.h"

#include <map>

#include <algorithm>
#include "base/error.h"
#include "base/text.h"
#include "connector/broker.h"
#include "io/storage/glob.h"
#include "io/storage/path.h"

namespace tarn::files {
namespace {

// Collects the files under folders and globs, sorted and without duplicates.
class Lister {
 public:
  explicit Lister(storage::ObjectStore& store) : store_(store) {}

  void Add(const storage::FileStatus& entry) {
    if (!entry.is_folder) {
      files_.emplace(entry.path, entry);
      return;
    }
    folders_.push_back(entry);
    for (const storage::FileStatus& child : List(entry.path)) {
      const std::string_view name = storage::FileName(child.path);
      // A table's folder cannot be read as plain files, because its data files hold deleted rows.
      if (name == "_delta_log" || name.ends_with(".metadata.json")) {
        Fail(sqlstate::kWrongKind, "'{}' belongs to a table. Give that table's own folder.",
             child.path);
      }
      if (!storage::IsHiddenName(name)) Add(child);
    }
  }

  // `names` lead from the glob's root to `folder`. Only folders that may hold a match are listed.
  void AddMatches(const storage::GlobPattern& glob, const std::string& folder,
                  std::vector<std::string> names = {}) {
    names.emplace_back();
    for (const storage::FileStatus& child : List(folder)) {
      names.back() = storage::FileName(child.path);
      if (glob.Matches(names)) {
        Add(child);
      } else if (child.is_folder && glob.MayMatchInside(names)) {
        folders_.push_back(child);
        AddMatches(glob, child.path, names);
      }
    }
  }

  std::vector<File> FilesUnder(const std::string& root) const {
    std::vector<File> files;
    for (const auto& [path, entry] : files_) {
      std::vector<std::string> steps = Split(std::string_view(path).substr(root.size()), '/');
      std::erase(steps, "");
      const std::string name = Join(steps, "/");
      steps.pop_back();
      files.push_back({entry, name, std::move(steps)});
    }
    return files;
  }

  const std::vector<storage::FileStatus>& folders() const { return folders_; }

 private:
  std::vector<storage::FileStatus> List(const std::string& folder) {
    std::vector<storage::FileStatus> entries = store_.List(folder);
    for (const storage::FileStatus& entry : entries) {
      if (entry.path.ends_with('/'))
        Fail(sqlstate::kBadName,
             "There are object keys under '{}/', but a path cannot have an empty segment",
             entry.path);
    }
    return entries;
  }

  storage::ObjectStore& store_;
  std::map<std::string, storage::FileStatus> files_;
  std::vector<storage::FileStatus>
      folders_;  // The folders that were listed, but for a glob's root.
};

}  // namespace

bool File::is_compressed() const {
  const std::string lower = Lower(path);
  return lower.ends_with(".gz") || lower.ends_with(".zst");
}

std::string_view File::Extension() const {
  std::string_view file_name = storage::FileName(path);
  if (is_compressed()) file_name = file_name.substr(0, file_name.rfind('.'));
  return file_name.substr(file_name.rfind('.') + 1);
}

std::string RootOf(storage::ObjectStore& store, const std::string& path) {
  const auto entry = store.Stat(path);
  if (entry && entry->is_folder) return path.substr(0, path.find_last_not_of('/') + 1) + "/";
  return entry ? path.substr(0, path.rfind('/') + 1) : storage::GlobRoot(path);
}

std::vector<File> ListSource(storage::ObjectStore& store, const std::string& path,
                             std::vector<storage::FileStatus>* folders) {
  if (connector::IsBrokerUri(path))
    Fail(sqlstate::kWrongKind,
         "A topic has no end, so only a pipeline can read it, as STREAM('kafka://...')");
  Lister lister(store);
  const std::string root = RootOf(store, path);
  if (const auto entry = store.Stat(path)) {
    lister.Add(*entry);
  } else if (!storage::HasWildcard(path)) {
    Fail(sqlstate::kNoFile, "There is no file or folder '{}'", path);
  } else {
    std::vector<std::string> patterns = Split(path.substr(root.size()), '/');
    std::erase(patterns, "");
    if (folders != nullptr)
      folders->push_back(store.Stat(root).value_or(storage::FileStatus{root}));
    lister.AddMatches({.steps = patterns, .skips_hidden = true}, root);
  }
  if (folders != nullptr) std::ranges::copy(lister.folders(), std::back_inserter(*folders));
  return lister.FilesUnder(root);
}

}  // namespace tarn::files
