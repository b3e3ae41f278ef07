#include "io/storage/sandbox.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "io/storage/path.h"
#include "io/storage/routed_store.h"

namespace tarn::storage {
namespace {

// The canonical form of `path`, with symbolic links resolved. Empty if that cannot be determined.
std::string RealPath(std::string_view path) {
  namespace fs = std::filesystem;
  if (IsS3(path)) return PlainS3Path(path);
  if (!RemoteScheme(path).empty() || path.find('\0') != std::string_view::npos) return "";
  path = WithoutFileScheme(path);
  std::error_code error;
  std::string real = fs::weakly_canonical(fs::absolute(path.empty() ? "." : path, error), error);
  if (real.size() > 1 && real.ends_with('/')) real.pop_back();
  return error ? "" : real;
}

class RestrictedStore final : public RoutedStore {
 public:
  RestrictedStore(std::shared_ptr<ObjectStore> store, std::shared_ptr<PathAllowList> allow_list,
                  bool is_read_only)
      : store_(std::move(store)), allow_list_(std::move(allow_list)), is_read_only_(is_read_only) {}

  // A local folder is listed level by level, so that each subfolder is checked: a symbolic link
  // could lead outside the sandbox.
  std::vector<FileStatus> ListFiles(const std::string& folder) override {
    return IsS3(folder) ? RoutedStore::ListFiles(folder)
                        : ObjectStore::ListFiles(folder);  // NOLINT(bugprone-parent-virtual-call)
  }

 private:
  ObjectStore& StoreForRead(const std::string& path) override {
    if (allow_list_) allow_list_->Check(path);
    return *store_;
  }

  ObjectStore& StoreForWrite(const std::string& path) override {
    if (is_read_only_)
      Fail(sqlstate::kReadOnly, "Cannot write '{}': the warehouse is read-only", path);
    return StoreForRead(path);
  }

  const std::shared_ptr<ObjectStore> store_;
  const std::shared_ptr<PathAllowList> allow_list_;
  const bool is_read_only_;
};

}  // namespace

PathAllowList::PathAllowList(const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) roots_.insert(RealPath(folder));
}

void PathAllowList::TrackCatalogs(std::function<Catalogs()> list_paths) {
  list_paths_ = std::move(list_paths);
  AllowCatalogPaths();
}

void PathAllowList::AllowCatalogPaths() {
  Catalogs catalogs = list_paths_();
  for (PathGrant& grant : catalogs.grants) {
    grant.registered_path = RealPath(grant.registered_path);
    for (std::string& path : grant.needed_paths) path = RealPath(path);
  }
  std::ranges::sort(catalogs.grants, {},
                    [](const PathGrant& grant) { return grant.registered_path.size(); });
  const std::scoped_lock lock(mutex_);
  for (const std::string& file : catalogs.files) {
    for (const char* suffix : {"", "-journal", "-wal", "-shm"})
      catalog_names_.insert(std::string(FileName(file)) + suffix);
  }
  // A session could have written anything that is already inside the sandbox, so a grant registered
  // there must not widen the sandbox.
  for (const PathGrant& grant : catalogs.grants) {
    if (!Covers(grant.registered_path))
      roots_.insert(grant.needed_paths.begin(), grant.needed_paths.end());
  }
}

bool PathAllowList::Covers(std::string_view real_path) const {
  for (; !real_path.empty(); real_path = Parent(real_path)) {
    if (roots_.contains(real_path)) return true;
  }
  return false;
}

void PathAllowList::CheckLexically(const std::string& path) const {
  const std::scoped_lock lock(mutex_);
  for (const std::string& part : Split(WithoutFileScheme(path), '/')) {
    // Where ".." leads depends on folders that a write might create first.
    if (part == "..")
      FailOnFile(sqlstate::kPermission, path, "Cannot use '{}': a path may not hold .. here",
                 Excerpt(path));
    // Every component is checked, since a folder with a journal's name would also break the
    // catalog.
    if (catalog_names_.contains(part))
      FailOnFile(sqlstate::kPermission, path, "Cannot use '{}': {} is a catalog's own file",
                 Excerpt(path), part);
  }
}

void PathAllowList::Check(const std::string& path) {
  const std::string real = RealPath(path);
  const auto is_covered = [&] {
    CheckLexically(path);
    const std::scoped_lock lock(mutex_);
    return Covers(real);
  };
  if (is_covered()) return;
  AllowCatalogPaths();
  if (is_covered()) return;
  FailOnFile(
      sqlstate::kPermission, path,
      "Cannot use '{}': it is outside the warehouse, its catalogs' tables and the folders that "
      "--allow names",
      Excerpt(path));
}

std::shared_ptr<ObjectStore> Restrict(std::shared_ptr<ObjectStore> store,
                                      std::shared_ptr<PathAllowList> allow_list,
                                      bool is_read_only) {
  if (!allow_list && !is_read_only) return store;
  return std::make_shared<RestrictedStore>(std::move(store), std::move(allow_list), is_read_only);
}

}  // namespace tarn::storage
