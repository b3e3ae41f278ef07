#include "files/listing.h"

#include <fnmatch.h>

#include <set>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "storage/path.h"

namespace tarn::files {
namespace {

constexpr const char* kWildcards = "*?[";

class Lister {
 public:
  explicit Lister(storage::ObjectStore& store) : store_(store) {}

  void Add(const storage::Entry& entry) {
    if (!entry.is_folder) {
      files_.insert(entry.path);
      return;
    }
    for (const storage::Entry& child : store_.List(entry.path)) {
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
    for (const storage::Entry& child : store_.List(folder)) {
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

  std::vector<std::string> files() const { return {files_.begin(), files_.end()}; }

 private:
  static bool IsHidden(std::string_view name) {
    return name.starts_with('.') || name.starts_with('_');
  }

  storage::ObjectStore& store_;
  std::set<std::string> files_;
};

}  // namespace

std::vector<std::string> ListSource(storage::ObjectStore& store, const std::string& path) {
  Lister lister(store);
  const size_t wildcard = path.find_first_of(kWildcards);
  if (const auto entry = store.Stat(path)) {
    lister.Add(*entry);
  } else if (wildcard == std::string::npos) {
    Fail(sqlstate::kNoFile, "There is no file or folder '{}'", path);
  } else {
    const size_t start = path.rfind('/', wildcard) + 1;
    std::vector<std::string> patterns = Split(path.substr(start), '/');
    std::erase(patterns, "");
    lister.Match(path.substr(0, start), patterns);
  }
  std::vector<std::string> files = lister.files();
  if (files.empty()) Fail(sqlstate::kNoFile, "No file matches '{}'", path);
  return files;
}

}  // namespace tarn::files
