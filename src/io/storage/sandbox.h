#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "io/storage/object_store.h"

namespace tarn::storage {

// The access that one table, namespace or warehouse of a catalog needs.
struct PathGrant {
  std::string registered_path;            // The path that the catalog records.
  std::vector<std::string> needed_paths;  // The files and folders to allow.
};

// The paths that sandboxed sessions may use: some fixed folders, and the catalogs' tables. Symbolic
// links are resolved before a path is checked. Thread-safe.
class PathAllowList {
 public:
  // The paths that the catalogs report.
  struct Catalogs {
    std::vector<std::string> files;  // The catalogs' database files, which no session may touch.
    std::vector<PathGrant> grants;
  };

  explicit PathAllowList(const std::vector<std::string>& folders);

  // Also allows the paths that `list_paths` reports. The callback runs at once, and again before
  // any path is refused. A grant is never revoked, so a table's files can be removed after the
  // table is dropped. Check must not be called before this method.
  void TrackCatalogs(std::function<Catalogs()> list_paths);

  // Fails with kPermission unless `path` is allowed.
  void Check(const std::string& path);
  // The part of Check that looks only at the text of the path. It refuses ".." and the names of the
  // catalogs' database files.
  void CheckLexically(const std::string& path) const;

 private:
  void AllowCatalogPaths();
  // Whether the path is at or under one of `roots_`. The caller holds `mutex_`.
  bool Covers(std::string_view real_path) const;

  std::function<Catalogs()> list_paths_;
  mutable std::mutex mutex_;
  std::set<std::string, std::less<>> roots_;
  std::set<std::string, std::less<>> catalog_names_;  // Database files and their journals.
};

// Wraps `store` so that it refuses paths outside `allow_list`, unless that is null, and refuses all
// writes if `is_read_only` is set.
std::shared_ptr<ObjectStore> Restrict(std::shared_ptr<ObjectStore> store,
                                      std::shared_ptr<PathAllowList> allow_list, bool is_read_only);

}  // namespace tarn::storage
