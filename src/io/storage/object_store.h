#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::storage {

// Thread-safe.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;
  virtual uint64_t size() const = 0;

  // Fills all of `out`, or fails.
  virtual void ReadInto(uint64_t offset, std::span<char> out) const = 0;

  std::string Read(uint64_t offset, uint64_t count) const;
};

// Not thread-safe. A file that is destroyed before Finish is discarded.
class WritableFile {
 public:
  virtual ~WritableFile() = default;
  virtual void Append(std::string_view bytes) = 0;

  // On return the contents and the name will survive a power cut.
  virtual void Finish() = 0;
};

struct Entry {
  std::string path;
  bool is_folder = false;
  uint64_t size_bytes = 0;
  int64_t modified_ms = 0;
  std::string etag;  // changes with the contents; empty if the store has none, as a disk has not
};

enum class Published : uint8_t { kDone, kTaken, kUnknown };

// As many as Prefetch heeds at a time.
constexpr size_t kPrefetchedFiles = 128;

// The one seam between tables and the outside world. Files are written once and never changed.
// Thread-safe.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  virtual std::unique_ptr<ReadableFile> Open(const std::string& path) = 0;

  // Makes any missing folders. Fails if the file exists.
  virtual std::unique_ptr<WritableFile> Create(const std::string& path) = 0;

  // The same for one of a user's own, which may exist.
  virtual std::unique_ptr<WritableFile> Overwrite(const std::string& path);

  // Makes the file appear whole and durable, unless there is one. Throws only if it certainly did
  // not.
  virtual Published Publish(const std::string& path, std::string_view bytes) = 0;

  // Puts a whole file in the place of any that is there. It is for users' own files, never a
  // table's.
  virtual void Replace(const std::string& path, std::string_view bytes) = 0;

  virtual std::optional<Entry> Stat(const std::string& path) = 0;

  // The folder's own entries, sorted by path; none if there is no such folder.
  virtual std::vector<Entry> List(const std::string& folder) = 0;

  // Removes a file or an empty folder. It is no error if there is none.
  virtual void Remove(const std::string& path) = 0;

  // False where a catalog has forbidden it, as one does that can bring dropped tables back.
  virtual bool MayRemove(const std::string& /*path*/) { return true; }

  // In any order.
  virtual void RemoveAll(std::span<const std::string> paths);

  // Every file under `folder`, at any depth.
  virtual std::vector<Entry> ListFiles(const std::string& folder);

  // A hint that these will soon be opened, so that a distant store can ask for them together.
  virtual void Prefetch(std::span<const std::string> /*paths*/) {}

  // For metadata: refuses a file past limits::kMetadataBytes.
  std::string ReadWhole(const std::string& path);
  void WriteWhole(const std::string& path, std::string_view bytes);
};

}  // namespace tarn::storage
