#pragma once

#include <memory>

#include "io/storage/keyring.h"
#include "io/storage/object_store.h"

namespace tarn::storage {

// An ObjectStore that forwards each call to another store, which a subclass chooses by path.
class RoutedStore : public ObjectStore {
 public:
  std::unique_ptr<ReadableFile> Open(const std::string& path) final {
    return StoreForRead(path).Open(path);
  }
  std::optional<FileStatus> Stat(const std::string& path) final {
    return StoreForRead(path).Stat(path);
  }
  std::vector<FileStatus> List(const std::string& folder) final {
    return StoreForRead(folder).List(folder);
  }
  std::vector<FileStatus> ListAfter(const std::string& folder, const std::string& name) final {
    return StoreForRead(folder).ListAfter(folder, name);
  }
  std::vector<FileStatus> ListFiles(const std::string& folder) override {
    return StoreForRead(folder).ListFiles(folder);
  }
  std::unique_ptr<WritableFile> Create(const std::string& path) final {
    return StoreForWrite(path).Create(path);
  }
  std::unique_ptr<WritableFile> Overwrite(const std::string& path) final {
    return StoreForWrite(path).Overwrite(path);
  }
  PublishOutcome Publish(const std::string& path, std::string_view bytes) final {
    return StoreForWrite(path).Publish(path, bytes);
  }
  void Replace(const std::string& path, std::string_view bytes) final {
    StoreForWrite(path).Replace(path, bytes);
  }
  void Remove(const std::string& path) final { StoreForWrite(path).Remove(path); }
  bool MayRemove(const std::string& path) final { return StoreForRead(path).MayRemove(path); }
  void RemoveAll(std::span<const std::string> paths) final;
  void Prefetch(std::span<const std::string> paths) final;

 protected:
  // The store that handles `path`. A subclass throws to deny access.
  virtual ObjectStore& StoreForRead(const std::string& path) = 0;
  virtual ObjectStore& StoreForWrite(const std::string& path) { return StoreForRead(path); }
};

// Call this at each `index` of a loop that opens `paths` in order. It prefetches the next batch of
// files whenever the loop reaches the start of a batch.
void PrefetchFrom(ObjectStore& store, std::span<const std::string> paths, size_t index);

// Removes the empty folders at or under `folder`.
void RemoveEmptyFolders(ObjectStore& store, const std::string& folder);

// A store that sends S3 paths to S3, and all other paths to the local file system.
std::shared_ptr<ObjectStore> MakeStore(std::shared_ptr<Keyring> keyring);

}  // namespace tarn::storage
