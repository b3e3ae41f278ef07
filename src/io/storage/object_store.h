#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::storage {

// An open file that can be read at any offset. Thread-safe.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;
  virtual uint64_t size() const = 0;

  // Fills all of `out`, or fails.
  virtual void ReadInto(uint64_t offset, std::span<char> out) const = 0;

  // Returns exactly `count` bytes, or fails.
  std::string Read(uint64_t offset, uint64_t count) const;
};

// A new file that is written from start to end. A file that is destroyed before Finish is
// discarded. Not thread-safe.
class WritableFile {
 public:
  virtual ~WritableFile() = default;
  virtual void Append(std::string_view bytes) = 0;

  // On return the contents and the name will survive a power cut.
  virtual void Finish() = 0;
};

// What Stat or a listing reports about a file or a folder.
struct FileStatus {
  bool operator==(const FileStatus&) const = default;

  std::string path;
  bool is_folder = false;
  uint64_t size_bytes = 0;
  int64_t modified_ms = 0;
  std::string etag;  // Changes with the contents. Empty for a local file.
};

// The outcome of creating a file only if it does not exist.
enum class PublishOutcome : uint8_t {
  kDone,
  kAlreadyExists,
  kUnknown,  // The file may have been created, or may still appear.
};

// One call of Prefetch ignores any paths beyond this many.
constexpr size_t kPrefetchedFiles = 128;

// A file system or an object store. All of a table's file I/O goes through this interface, and a
// table's files are written once and never changed. Thread-safe.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  virtual std::unique_ptr<ReadableFile> Open(const std::string& path) = 0;

  // Makes any missing folders. Fails if the file exists.
  virtual std::unique_ptr<WritableFile> Create(const std::string& path) = 0;

  // Like Create, but the file may already exist. This is for users' own files, never a table's.
  virtual std::unique_ptr<WritableFile> Overwrite(const std::string& path);

  // Creates a complete, durable file atomically, unless the path exists. Throws only if the file
  // was certainly not created.
  virtual PublishOutcome Publish(const std::string& path, std::string_view bytes) = 0;

  // Writes a complete file atomically, in place of any existing file. This is for users' own files,
  // never a table's.
  virtual void Replace(const std::string& path, std::string_view bytes) = 0;

  // Returns nothing if there is no such file or folder.
  virtual std::optional<FileStatus> Stat(const std::string& path) = 0;

  // The files and folders directly in `folder`, sorted by path. Empty if there is no such folder.
  virtual std::vector<FileStatus> List(const std::string& folder) = 0;

  // Like List, but only the entries whose names sort after `name`. The cost does not grow with the
  // number of earlier entries, or grows much less.
  virtual std::vector<FileStatus> ListAfter(const std::string& folder, const std::string& name);

  // Removes a file or an empty folder. A missing path is not an error.
  virtual void Remove(const std::string& path) = 0;

  // False if a catalog forbids deleting the path, as a catalog that can restore dropped tables
  // does.
  virtual bool MayRemove(const std::string& /*path*/) { return true; }

  // Removes each of `paths`, in any order.
  virtual void RemoveAll(std::span<const std::string> paths);

  // Every file under `folder`, at any depth.
  virtual std::vector<FileStatus> ListFiles(const std::string& folder);

  // Hints that `paths` will soon be opened, so that a remote store can fetch them concurrently.
  virtual void Prefetch(std::span<const std::string> /*paths*/) {}

  // Reads a whole metadata file. Fails if the file is larger than limits::kMetadataBytes.
  std::string ReadWhole(const std::string& path);
  void WriteWhole(const std::string& path, std::string_view bytes);
};

}  // namespace tarn::storage
