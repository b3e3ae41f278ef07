#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "io/storage/object_store.h"

namespace tarn::storage {

// What a catalog has at `named` needs all of `reached`.
struct Grant {
  std::string named;
  std::vector<std::string> reached;
};

// The paths that confined sessions may use. Links are followed first. Thread-safe.
class PathAllowList {
 public:
  struct Catalogs {
    std::vector<std::string> files;  // their own, which no session may touch
    std::vector<Grant> grants;
  };

  explicit PathAllowList(const std::vector<std::string>& folders);

  // `list_paths` is called now, and again before a path is refused. No grant is ever taken back, so
  // a table's files can be removed after its name.
  void Follow(std::function<Catalogs()> list_paths);

  void Check(const std::string& path);
  // The part of Check that goes by the path's spelling alone.
  void CheckSpelling(const std::string& path) const;

 private:
  void AllowCatalogPaths();
  bool Covers(std::string_view real_path) const;

  std::function<Catalogs()> list_paths_;
  mutable std::mutex mutex_;
  std::set<std::string, std::less<>> roots_;
  std::set<std::string, std::less<>> catalog_names_;
};

// `store`, within `allow_list` if that is not null.
std::shared_ptr<ObjectStore> Restrict(std::shared_ptr<ObjectStore> store,
                                      std::shared_ptr<PathAllowList> allow_list, bool is_read_only);

}  // namespace tarn::storage
