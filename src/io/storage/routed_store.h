#pragma once

#include <memory>

#include "io/storage/keyring.h"
#include "io/storage/object_store.h"

namespace tarn::storage {

// Passes each call on to the store that its path belongs to.
class RoutedStore : public ObjectStore {
 public:
  // clang-format off
  std::unique_ptr<ReadableFile> Open(const std::string& path) final { return ToRead(path).Open(path); }
  std::optional<Entry> Stat(const std::string& path) final { return ToRead(path).Stat(path); }
  std::vector<Entry> List(const std::string& folder) final { return ToRead(folder).List(folder); }
  std::vector<Entry> ListFiles(const std::string& folder) override { return ToRead(folder).ListFiles(folder); }
  std::unique_ptr<WritableFile> Create(const std::string& path) final { return ToWrite(path).Create(path); }
  std::unique_ptr<WritableFile> Overwrite(const std::string& path) final { return ToWrite(path).Overwrite(path); }
  Published Publish(const std::string& path, std::string_view bytes) final { return ToWrite(path).Publish(path, bytes); }
  void Replace(const std::string& path, std::string_view bytes) final { ToWrite(path).Replace(path, bytes); }
  void Remove(const std::string& path) final { ToWrite(path).Remove(path); }
  bool MayRemove(const std::string& path) final { return ToRead(path).MayRemove(path); }
  // clang-format on
  void RemoveAll(std::span<const std::string> paths) final;
  void Prefetch(std::span<const std::string> paths) final;

 protected:
  // These may refuse.
  virtual ObjectStore& ToRead(const std::string& path) = 0;
  virtual ObjectStore& ToWrite(const std::string& path) { return ToRead(path); }
};

// For a loop over `paths`, at each `position`: keeps a batch of them on its way.
void PrefetchFrom(ObjectStore& store, std::span<const std::string> paths, size_t position);

// Those at or under `folder`.
void RemoveEmptyFolders(ObjectStore& store, const std::string& folder);

// The local disk, and S3.
std::shared_ptr<ObjectStore> MakeStore(std::shared_ptr<Keyring> keyring);

}  // namespace tarn::storage
