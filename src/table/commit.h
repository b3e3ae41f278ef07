#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "storage/object_store.h"
#include "table/data_file.h"

namespace tarn::table {

using Properties = std::map<std::string, std::string>;

struct RowDeletes {
  LiveFilePtr file;     // as the table that commits gave it
  Positions positions;  // live until now
};

// Everything that one statement does to a table.
struct Change {
  std::vector<DataFile> added;
  std::vector<RowDeletes> deleted;
  std::optional<Schema> schema;

  // Names the file under the table's state folder that says what flows remember.
  std::optional<std::string> state;

  // The change does not depend on the table's rows, so it holds whatever else commits first.
  bool blind = false;
};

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

  // A commit names the files, or may do.
  void Keep();

 private:
  storage::ObjectStore& store_;
  std::mutex mutex_;
  std::vector<std::string> paths_;
};

}  // namespace tarn::table
