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

// The result of one attempt to commit. After kUnknown, the commit may or may not have taken effect.
enum class CommitOutcome : uint8_t { kDone, kConflict, kUnknown };

// A catalog's record of which metadata file is a table's current one. A commit swaps this pointer.
class MetadataPointer {
 public:
  virtual ~MetadataPointer() = default;

  // The path of the current metadata file, or nothing if there is no such table.
  virtual std::optional<std::string> Current() = 0;

  // Sets the pointer to `next` if it still holds `expected`, which is nothing for a new table.
  // Throws only if the pointer certainly did not change.
  virtual CommitOutcome Swap(const std::optional<std::string>& expected,
                             const std::string& next) = 0;
};

// A file of this age that no commit refers to counts as an orphan file.
constexpr int64_t kOrphanAgeMs = int64_t{3} * 24 * 60 * 60 * 1000;

// Tracks the files that are written for a commit that has yet to happen. The destructor removes
// them, unless Keep was called, so a failed statement leaves no orphan files. Thread-safe.
class PendingFiles {
 public:
  explicit PendingFiles(storage::ObjectStore& store) : store_(store) {}
  PendingFiles(const PendingFiles&) = delete;
  PendingFiles& operator=(const PendingFiles&) = delete;
  ~PendingFiles();

  storage::ObjectStore& store() const { return store_; }

  // Call before creating the file. Returns `path`.
  std::string Track(std::string path);

  // Tracks the file, then writes it.
  void Write(const std::string& path, std::string_view bytes) {
    store_.WriteWhole(Track(path), bytes);
  }

  // Takes over the files of `other`.
  void Take(PendingFiles& other);
  // Removes one file at once, and stops tracking it.
  void Discard(const std::string& path);
  // Fails if the oldest file is gone, or is so old that VACUUM may remove it as an orphan file.
  void CheckFresh();

  // Stops tracking the files, and returns their paths. Call it once a commit refers to the files,
  // or may refer to them.
  std::vector<std::string> Keep();

 private:
  storage::ObjectStore& store_;
  std::mutex mutex_;
  std::vector<std::string> paths_;
};

}  // namespace tarn::table
