#pragma once

#include <map>
#include <mutex>

#include "io/storage/object_store.h"

namespace tarn::test {

// A thread-safe object store in memory. As on S3, a file appears only when it is finished, and a
// folder exists only while it holds a file.
class MemoryStore final : public storage::ObjectStore {
 public:
  // A readable file that holds `bytes` and belongs to no store.
  static std::unique_ptr<storage::ReadableFile> FileOf(std::string bytes);

  // Creates or replaces a file, with a chosen modification time.
  void Put(const std::string& path, std::string bytes, int64_t modified_ms);

  std::unique_ptr<storage::ReadableFile> Open(const std::string& path) override;
  std::unique_ptr<storage::WritableFile> Create(const std::string& path) override;
  storage::PublishOutcome Publish(const std::string& path, std::string_view bytes) override;
  void Replace(const std::string& path, std::string_view bytes) override;
  std::optional<storage::FileStatus> Stat(const std::string& path) override;
  std::vector<storage::FileStatus> List(const std::string& folder) override;
  void Remove(const std::string& path) override;

 private:
  // A stored file. Open readers share its bytes.
  struct File {
    std::shared_ptr<const std::string> bytes;
    int64_t modified_ms;
  };

  std::mutex mutex_;
  std::map<std::string, File> files_;
};

}  // namespace tarn::test
