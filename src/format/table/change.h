#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "format/table/files/data_file.h"
#include "format/table/files/predicate.h"
#include "format/table/schema/schema.h"

namespace tarn::table {

using Properties = std::map<std::string, std::string>;

// A key that has no value is removed.
using PropertyChanges = std::map<std::string, std::optional<std::string>>;

// In PropertyChanges, these keys stand for wherever a format keeps a table's comment and owner.
constexpr const char* kCommentKey = "comment";
constexpr const char* kOwnerKey = "owner";

constexpr const char* kMainBranch = "main";

// A branch or a tag. Where it has no retention of its own, the table's retention applies.
struct Ref {
  int64_t version_id = 0;
  bool is_branch = true;
  std::optional<int64_t> max_age_ms;
  std::optional<int64_t> min_versions;
  std::optional<int64_t> max_version_age_ms;
};

// Rows that a change deletes from one data file.
struct RowDeletes {
  LiveFilePtr file;     // As the table that commits listed it.
  Positions positions;  // Only rows that were live until now.
};

// What a change does to a table's data files.
struct FileEdits {
  bool empty() const { return added.empty() && deleted.empty() && removed.empty(); }

  std::vector<DataFile> added;
  // The rows of added files that are deleted from the start, by the file's path. A compaction has
  // such rows if another writer deleted them while they were being copied.
  std::map<std::string, Positions> deleted_from_added;
  std::vector<RowDeletes> deleted;
  std::vector<LiveFilePtr> removed;
  std::vector<DataFile> change_files;  // Only for a table that has a Settings::change_folder.
  // No old row in the change files equals a new one, in the visible columns. False if unknown.
  bool rows_all_differ = false;
};

// What a change does to a table's metadata.
struct MetadataEdits {
  bool empty() const {
    return !schema && !partitioning && properties.empty() && checks.empty() && refs.empty() &&
           expired.empty();
  }

  std::optional<Schema> schema;
  std::optional<std::vector<PartitionField>> partitioning;
  PropertyChanges properties;
  PropertyChanges checks;  // CHECK constraints in Spark SQL, by name.
  // A name that has no value is removed. The main branch is never among them.
  std::map<std::string, std::optional<Ref>> refs;
  std::set<int64_t> expired;  // The ids of the versions to forget.
};

// Why a change is made, as far as a format must know that to record it.
struct Intent {
  bool changes_rows = true;  // False if rows only move between files.
  // The id of the earlier version whose rows and schema the change brings back.
  std::optional<int64_t> restores;
  // The change leaves no value of a removed row in what its version needs, including metadata. It
  // makes a version even if it touches no file, since the last version may record such values.
  bool purges = false;
  // The change removes every file that was written under an earlier schema, so a column may take a
  // type under which those files could not be read.
  bool rewrites_all_files = false;
  // Many more commits will follow, so metadata that no version needs should not wait for VACUUM.
  bool is_frequent = false;
  // The change only forgets versions and refs, and its caller goes on to remove their files. A
  // format need not make a version for it.
  bool expires = false;
};

// Everything that one statement does to a table.
struct Change {
  std::string operation;  // The command, for the table's history.
  Intent intent;
  FileEdits files;
  MetadataEdits metadata;

  // True of every row of the table that the statement read. It decides whether the change can be
  // committed on top of another writer's.
  Predicate read;

  // Names the table's new flow state: a positive number, in decimal, or an empty string if flows
  // keep no state any more. Nothing leaves the state as it is.
  std::optional<std::string> state;

  // Called when the committer has lost a race and has reloaded the table, before it tries again.
  std::function<void()> before_retry = [] {};
};

}  // namespace tarn::table
