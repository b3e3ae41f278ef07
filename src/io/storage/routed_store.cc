#include "io/storage/routed_store.h"

#include "base/error.h"
#include "io/storage/local/store.h"
#include "io/storage/path.h"
#include "io/storage/s3/store.h"

namespace tarn::storage {
namespace {

class LocalOrS3Store final : public RoutedStore {
 public:
  explicit LocalOrS3Store(std::shared_ptr<Keyring> keyring)
      : s3_(s3::MakeStore(std::move(keyring))) {}

 private:
  ObjectStore& StoreForRead(const std::string& path) override { return IsS3(path) ? *s3_ : *disk_; }

  const std::shared_ptr<ObjectStore> disk_ = MakeLocalStore();
  const std::shared_ptr<ObjectStore> s3_;
};

}  // namespace

void RoutedStore::RemoveAll(std::span<const std::string> paths) {
  std::map<ObjectStore*, std::vector<std::string>> by_store;
  for (const std::string& path : paths) by_store[&StoreForWrite(path)].push_back(path);
  for (const auto& [store, store_paths] : by_store) store->RemoveAll(store_paths);
}

void RoutedStore::Prefetch(std::span<const std::string> paths) {
  std::map<ObjectStore*, std::vector<std::string>> by_store;
  try {
    for (const std::string& path : paths.first(std::min(paths.size(), kPrefetchedFiles))) {
      if (IsS3(path)) by_store[&StoreForRead(path)].push_back(path);
    }
  } catch (const Error&) {
    return;  // The read that needs the file will report the error.
  }
  for (const auto& [store, store_paths] : by_store) store->Prefetch(store_paths);
}

void PrefetchFrom(ObjectStore& store, std::span<const std::string> paths, size_t index) {
  if (index % kPrefetchedFiles == 0) store.Prefetch(paths.subspan(index));
}

void RemoveEmptyFolders(ObjectStore& store, const std::string& folder) {
  if (IsS3(folder)) return;  // S3 has no empty folders.
  for (const FileStatus& entry : store.List(folder)) {
    if (entry.is_folder) RemoveEmptyFolders(store, entry.path);
  }
  if (store.List(folder).empty()) store.Remove(folder);
}

std::shared_ptr<ObjectStore> MakeStore(std::shared_ptr<Keyring> keyring) {
  return std::make_shared<LocalOrS3Store>(std::move(keyring));
}

}  // namespace tarn::storage
