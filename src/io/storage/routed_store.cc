#include "io/storage/routed_store.h"

#include "base/error.h"
#include "io/storage/local/store.h"
#include "io/storage/path.h"
#include "io/storage/s3/store.h"

namespace tarn::storage {
namespace {

class AnyStore final : public RoutedStore {
 public:
  explicit AnyStore(std::shared_ptr<Keyring> keyring) : s3_(s3::MakeStore(std::move(keyring))) {}

 private:
  ObjectStore& ToRead(const std::string& path) override { return IsS3(path) ? *s3_ : *disk_; }

  const std::shared_ptr<ObjectStore> disk_ = MakeLocalStore();
  const std::shared_ptr<ObjectStore> s3_;
};

}  // namespace

void RoutedStore::RemoveAll(std::span<const std::string> paths) {
  std::map<ObjectStore*, std::vector<std::string>> by_store;
  for (const std::string& path : paths) by_store[&ToWrite(path)].push_back(path);
  for (const auto& [store, own] : by_store) store->RemoveAll(own);
}

void RoutedStore::Prefetch(std::span<const std::string> paths) {
  std::map<ObjectStore*, std::vector<std::string>> by_store;
  try {
    for (const std::string& path : paths.first(std::min(paths.size(), kPrefetchedFiles))) {
      if (IsS3(path)) by_store[&ToRead(path)].push_back(path);
    }
  } catch (const Error&) {
    return;  // the read that needs the file will say so
  }
  for (const auto& [store, own] : by_store) store->Prefetch(own);
}

void PrefetchFrom(ObjectStore& store, std::span<const std::string> paths, size_t position) {
  if (position % kPrefetchedFiles == 0) store.Prefetch(paths.subspan(position));
}

void RemoveEmptyFolders(ObjectStore& store, const std::string& folder) {
  if (IsS3(folder)) return;  // which has none
  for (const Entry& entry : store.List(folder)) {
    if (entry.is_folder) RemoveEmptyFolders(store, entry.path);
  }
  if (store.List(folder).empty()) store.Remove(folder);
}

std::shared_ptr<ObjectStore> MakeStore(std::shared_ptr<Keyring> keyring) {
  return std::make_shared<AnyStore>(std::move(keyring));
}

}  // namespace tarn::storage
