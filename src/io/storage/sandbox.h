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
class Fence {
 public:
  struct Catalogs {
    std::vector<std::string> files;  // their own, which no session may touch
    std::vector<Grant> grants;
  };

  explicit Fence(const std::vector<std::string>& folders);

  // `survey` is called now, and again before a path is refused. No grant is ever taken back, so a
  // table's files can be removed after its name.
  void Follow(std::function<Catalogs()> survey);

  void Check(const std::string& path);
  // The part of Check that goes by the path's spelling alone.
  void CheckSpelling(const std::string& path) const;

 private:
  void Survey();
  bool Covers(std::string_view real_path) const;

  std::function<Catalogs()> survey_;
  mutable std::mutex mutex_;
  std::set<std::string, std::less<>> roots_;
  std::set<std::string, std::less<>> catalog_names_;
};

// `store`, within `fence` if that is not null.
std::shared_ptr<ObjectStore> Restrict(std::shared_ptr<ObjectStore> store,
                                      std::shared_ptr<Fence> fence, bool is_read_only);

}  // namespace tarn::storage
