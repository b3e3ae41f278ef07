#pragma once

#include <functional>
#include <mutex>

#include "io/storage/local/store.h"

namespace tarn::test {

// The local disk, with hooks that run before a file is opened or created. A test uses the hooks to
// count reads or to interleave another writer. Only one hook runs at a time.
class WatchedStore final : public storage::ObjectStore {
 public:
  using Hook = std::function<void(const std::string& path)>;

  std::unique_ptr<storage::ReadableFile> Open(const std::string& path) override {
    Call(on_open, path);
    return disk_->Open(path);
  }
  std::unique_ptr<storage::WritableFile> Create(const std::string& path) override {
    Call(on_create, path);
    return disk_->Create(path);
  }
  storage::PublishOutcome Publish(const std::string& path, std::string_view bytes) override {
    Call(on_create, path);
    return disk_->Publish(path, bytes);
  }
  void Replace(const std::string& path, std::string_view bytes) override {
    disk_->Replace(path, bytes);
  }
  std::optional<storage::FileStatus> Stat(const std::string& path) override {
    Call(on_stat, path);
    return disk_->Stat(path);
  }
  std::vector<storage::FileStatus> List(const std::string& folder) override {
    std::vector<storage::FileStatus> entries = disk_->List(folder);
    std::erase_if(entries, [&](const storage::FileStatus& entry) {
      return unlisted && entry.path.ends_with(*unlisted);
    });
    return entries;
  }
  void Remove(const std::string& path) override { disk_->Remove(path); }

  Hook on_open;
  Hook on_create;
  Hook on_stat;
  std::optional<std::string> unlisted;  // List omits paths that end with this

 private:
  void Call(const Hook& hook, const std::string& path) {
    const std::scoped_lock lock(mutex_);
    if (hook) hook(path);
  }

  std::mutex mutex_;
  std::shared_ptr<storage::ObjectStore> disk_ = storage::MakeLocalStore();
};

}  // namespace tarn::test
