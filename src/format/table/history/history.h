#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "format/table/change.h"
#include "format/table/files/data_file.h"
#include "format/table/schema/schema.h"

namespace tarn::table {

// The table as one commit left it. Iceberg calls this a snapshot.
struct Version {
  int64_t id = 0;
  std::optional<int64_t> number;  // Rises with each commit. Some old tables have none.
  int64_t timestamp_ms = 0;
  std::optional<int64_t> parent_id;
  bool is_first = false;  // The table never had rows before this version.
};

// What the writer of a commit recorded about it.
struct VersionRecord {
  std::string path;       // The file that lists the version's contents.
  std::string operation;  // In the format's own words.
  std::string command;    // The statement, if it is known.
  std::string engine;
  Properties summary;
  bool changes_rows = true;  // False for a compaction.
  bool replaces = false;     // The commit made the table anew, though its history goes on.
  // The commit may have turned row lineage off or on, after which rows can have other ids.
  bool may_renumber_rows = false;
  bool purges = false;        // As Intent::purges.
  bool removes_files = true;  // False only if the version needs every file that its parent needed.
  // The Change::state after the commit. Nothing if the commit left the state as it was.
  std::optional<std::string> state;
  // The version number that the state was written for, if a commit to another branch took it.
  std::optional<int64_t> planned_number;
};

// One data file before and after a commit. A side is null if the table does not hold the file then.
struct FileChange {
  LiveFilePtr before;
  LiveFilePtr after;
};

// The kinds of file that lie in a table's folder though no version needs them.
enum class UnlistedFile : uint8_t { kOrphan, kNotOurs, kAnotherTables };

// A table's committed versions, and the files that they need. Thread-safe.
class History {
 public:
  virtual ~History() = default;

  // Every retained version, including those that a rollback abandoned.
  virtual const std::vector<Version>& versions() const = 0;
  virtual const std::map<std::string, Ref>& refs() const = 0;

  // The version that was current on the main branch at that time, or null.
  virtual const Version* FindAt(int64_t timestamp_ms) const = 0;

  virtual const Schema& SchemaOf(const Version& version) const = 0;
  virtual VersionRecord RecordOf(const Version& version) const = 0;

  // The version's delete files, without statistics. Each deletion vector counts as a file.
  virtual std::vector<DataFile> DeleteFiles(const Version& version) const = 0;

  // The data files in which `to` differs from `from`, or from an empty table if `from` is null.
  virtual std::vector<FileChange> Diff(const Version* from, const Version& to,
                                       const Schema& schema) const = 0;

  // The files in which the version's writer recorded its changed rows, if it did.
  virtual std::vector<LiveFilePtr> ChangeFiles(const Version& version,
                                               const Schema& schema) const = 0;

  // Every file that the table needs if it keeps only `versions`, including metadata. Given no
  // versions, it lists the records that belong to none, such as the whole of a Delta log.
  virtual std::set<std::string> Paths(std::span<const Version> versions) const = 0;

  // Classifies a file that lies in the table's folder and is not among the table's Paths.
  virtual UnlistedFile Classify(const std::string& path) const = 0;
};

}  // namespace tarn::table
