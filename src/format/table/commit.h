#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "format/table/files/data_file.h"
#include "format/table/files/predicate.h"
#include "io/storage/object_store.h"

namespace tarn::table {

using Properties = std::map<std::string, std::string>;

using PropertyChanges = std::map<std::string, std::optional<std::string>>;  // nothing removes one

// These stand for wherever a format keeps the two.
constexpr const char* kCommentKey = "comment";
constexpr const char* kOwnerKey = "owner";

constexpr const char* kMainBranch = "main";

// A branch or a tag. Where it has no retention of its own, the table's applies.
struct Ref {
  int64_t version_id = 0;
  bool is_branch = true;
  std::optional<int64_t> max_age_ms;
  std::optional<int64_t> min_versions;
  std::optional<int64_t> max_version_age_ms;
};

struct RowDeletes {
  LiveFilePtr file;     // as the table that commits gave it
  Positions positions;  // live until now
};

// Everything that one statement does to a table.
struct Change {
  bool touches_files() const { return !added.empty() || !deleted.empty() || !removed.empty(); }
  bool alters_table() const {
    return schema || partitioning || !properties.empty() || !checks.empty() || !refs.empty() ||
           !expired.empty();
  }

  std::string operation;  // the command, for the table's history

  std::vector<DataFile> added;
  std::vector<RowDeletes> deleted;
  std::vector<LiveFilePtr> removed;
  std::vector<DataFile> change_files;  // for a table that has a Settings::change_folder
  // No old row in those equals a new one, in the columns that a user sees. False if unknown.
  bool rows_all_differ = false;
  // The id of the earlier version whose rows and schema these are.
  std::optional<int64_t> restores;
  bool changes_rows = true;  // false if rows only move between files
  // The change leaves no value of a removed row in what its version needs, metadata included. It
  // makes a version even if it touches no file, since the last one may record such values.
  bool purges = false;
  // The change removes every file that was written under an earlier schema, so a column may take a
  // type under which those files could not be read.
  bool rewrites_all_files = false;
  // Many more will follow, so metadata that no version needs should not wait for VACUUM.
  bool is_frequent = false;

  // True of every row of the table that the statement read.
  Predicate read;

  // A positive number, in decimal, that names what flows remember under the table's state folder.
  // If it is empty, they remember nothing any more.
  std::optional<std::string> state;

  std::optional<Schema> schema;
  std::optional<std::vector<PartitionField>> partitioning;
  PropertyChanges properties;
  PropertyChanges checks;                          // in Spark SQL
  std::map<std::string, std::optional<Ref>> refs;  // nothing removes one; never the main branch
  std::set<int64_t> expired;                       // ids of versions to forget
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
