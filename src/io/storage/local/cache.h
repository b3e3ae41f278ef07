#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "io/storage/object_store.h"

namespace tarn::storage {

// The name of the cache's folder in a warehouse.
constexpr const char* kCacheFolder = "_tarn_cache";

// A bounded folder of files that Tarn derives from tables' files, and can do without. Each table
// has a subfolder that only its owner can read. Several processes may share the cache, and anyone
// may remove its files at any time. Nothing is synced, so a reader must check what it reads.
//
// Only Clear reports errors. Any other method acts as if the cache were empty or full. Thread-safe.
class LocalCache {
 public:
  // A new file, which no reader sees before Publish. Not thread-safe.
  class Writer {
   public:
    Writer(LocalCache& cache, std::string folder, std::string kind);
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;
    ~Writer();

    // Both methods return false if the file could not be written, or outgrew the cache's limit.
    bool Append(std::string_view bytes);
    bool Publish(const std::string& name);

   private:
    LocalCache& cache_;
    std::string folder_;
    std::string kind_;
    std::string temporary_;
    int fd_;  // Negative once writing has failed.
  };

  // The parent of `folder` is never created. With a limit of 0, the cache is only ever cleared.
  LocalCache(std::string folder, uint64_t limit_bytes)
      : folder_(std::move(folder)), limit_bytes_(limit_bytes) {}

  // A `table` is a table's UUID. A file's name starts with its `kind`, which is a plain word, and a
  // dash.
  std::vector<std::string> List(const std::string& table, const std::string& kind) const;
  // Null if the file cannot be opened.
  std::unique_ptr<ReadableFile> Open(const std::string& table, const std::string& name) const;
  std::unique_ptr<Writer> Create(const std::string& table, const std::string& kind);
  void Remove(const std::string& table, const std::string& name);

  // Decides whether to build files of a kind, which would mean reading `price` rows, or to read
  // `cost` rows and do without. The answer is yes once the table's earlier costs add up to half
  // the price, so a job that runs only once builds nothing. It is no for an hour after a failed
  // write.
  bool IsWorthBuilding(const std::string& table, const std::string& kind, uint64_t cost,
                       uint64_t price);

  // Removes all of a table's files. Fails if any file stays.
  void Clear(const std::string& table);

 private:
  std::string FolderOf(const std::string& table) const;
  // Claims room for more bytes, and evicts idle files if that is needed.
  bool Claim(uint64_t bytes);
  uint64_t MeasureRoom(uint64_t wanted_bytes) const;

  const std::string folder_;
  const uint64_t limit_bytes_;
  std::mutex mutex_;
  uint64_t room_bytes_ = 0;  // What this process may write before it measures the cache again.
};

}  // namespace tarn::storage
