#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "format/table/change.h"
#include "format/table/files/data_file.h"
#include "format/table/files/predicate.h"
#include "io/storage/object_store.h"

namespace tarn::table {

enum class CommitOutcome : uint8_t { kDone, kConflict, kUnknown };

// A catalog's record of which metadata file is a table's current one.
class MetadataPointer {
 public:
  virtual ~MetadataPointer() = default;

  // Nothing if there is no such table.
  virtual std::optional<std::string> Current() = 0;

  // Sets the pointer if it still holds `expected`. Throws only if it certainly did not.
  virtual CommitOutcome Swap(const std::optional<std::string>& expected,
                             const std::string& next) = 0;
};

// A file that no commit has named by this age is taken to be abandoned.
constexpr int64_t kOrphanAgeMs = int64_t{3} * 24 * 60 * 60 * 1000;

// The files written for a commit that has yet to happen. Unless kept, they are removed with this
// object. Thread-safe.
class PendingFiles {
 public:
  explicit PendingFiles(storage::ObjectStore& store) : store_(store) {}
  PendingFiles(const PendingFiles&) = delete;
  PendingFiles& operator=(const PendingFiles&) = delete;
  ~PendingFiles();

  // Call before creating the file. Returns `path`.
  std::string Track(std::string path);

  void Write(const std::string& path, std::string_view bytes) {
    store_.WriteWhole(Track(path), bytes);
  }

  // Takes over the files of `other`.
  void Take(PendingFiles& other);
  // Removes one now.
  void Discard(const std::string& path);
  // Fails if the files are so old that VACUUM may take them before a commit names them.
  void CheckFresh();

  // A commit names the files, or may do. Gives their paths.
  std::vector<std::string> Keep();

 private:
  storage::ObjectStore& store_;
  std::mutex mutex_;
  std::vector<std::string> paths_;
};

}  // namespace tarn::table
