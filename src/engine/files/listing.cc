#include "engine/files/listing.h"

#include <fnmatch.h>

#include <map>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "io/storage/path.h"

namespace tarn::files {
namespace {

constexpr const char* kWildcards = "*?[";

class Lister {
 public:
  explicit Lister(storage::ObjectStore& store) : store_(store) {}

  void Add(const storage::Entry& entry) {
    if (!entry.is_folder) {
      files_.emplace(entry.path, entry);
      return;
    }
    for (const storage::Entry& child : List(entry.path)) {
      const std::string_view name = storage::FileName(child.path);
      // Its data files hold deleted rows too.
      if (name == "_delta_log" || name.ends_with(".metadata.json")) {
        Fail(sqlstate::kWrongKind, "'{}' belongs to a table. Give that table's own folder.",
             child.path);
      }
      if (!IsHidden(name)) Add(child);
    }
  }

  void Match(const std::string& folder, std::span<const std::string> patterns) {
    const std::string& pattern = patterns.front();
    if (pattern == "**" && patterns.size() > 1) Match(folder, patterns.subspan(1));
    for (const storage::Entry& child : List(folder)) {
      const std::string name(storage::FileName(child.path));
      if (IsHidden(name) && !IsHidden(pattern)) continue;
      if (::fnmatch(pattern.c_str(), name.c_str(), 0) != 0) continue;
      if (patterns.size() == 1) {
        Add(child);
      } else if (child.is_folder) {
        Match(child.path, pattern == "**" ? patterns : patterns.subspan(1));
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

 private:
  std::vector<storage::Entry> List(const std::string& folder) {
    std::vector<storage::Entry> entries = store_.List(folder);
    for (const storage::Entry& entry : entries) {
      if (entry.path.ends_with('/'))
        Fail(sqlstate::kBadName, "There are keys under '{}/', and no path can have an empty step",
             entry.path);
    }
    return entries;
  }

  static bool IsHidden(std::string_view name) {
    return name.starts_with('.') || name.starts_with('_');
  }

  storage::ObjectStore& store_;
  std::map<std::string, storage::Entry> files_;
};

}  // namespace

bool File::is_packed() const {
  const std::string lower = Lower(path);
  return lower.ends_with(".gz") || lower.ends_with(".zst");
}

std::string_view File::Extension() const {
  std::string_view own = storage::FileName(path);
  if (is_packed()) own = own.substr(0, own.rfind('.'));
  return own.substr(own.rfind('.') + 1);
}

std::string RootOf(storage::ObjectStore& store, const std::string& path) {
  const auto entry = store.Stat(path);
  if (entry && entry->is_folder) return path.substr(0, path.find_last_not_of('/') + 1) + "/";
  return path.substr(
      0, path.rfind('/', entry ? std::string::npos : path.find_first_of(kWildcards)) + 1);
}

std::vector<File> ListSource(storage::ObjectStore& store, const std::string& path) {
  Lister lister(store);
  const std::string root = RootOf(store, path);
  if (const auto entry = store.Stat(path)) {
    lister.Add(*entry);
  } else if (path.find_first_of(kWildcards) == std::string::npos) {
    Fail(sqlstate::kNoFile, "There is no file or folder '{}'", path);
  } else {
    std::vector<std::string> patterns = Split(path.substr(root.size()), '/');
    std::erase(patterns, "");
    lister.Match(root, patterns);
  }
  return lister.FilesUnder(root);
}

}  // namespace tarn::files
