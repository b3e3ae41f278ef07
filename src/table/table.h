#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "table/commit.h"
#include "table/data_file.h"
#include "table/schema.h"

namespace tarn::table {

// One commit of rows.
struct Version {
  int64_t id = 0;
  std::optional<int64_t> number;  // rises with each commit; some old tables have none
  int64_t timestamp_ms = 0;
  std::optional<int64_t> parent_id;
  bool changes_rows = true;  // false for a compaction
  bool is_first = false;     // the table never had rows before it
};

// One data file before and after a commit; null where the table does not hold it.
struct FileChange {
  LiveFilePtr before;
  LiveFilePtr after;
};

// The columns in which a data file may store its rows' lineage.
struct Lineage {
  Field row_id;
  Field last_updated;
};

// How a format spells its change feed.
struct FeedDialect {
  enum class Fact : uint8_t {
    kChangeType,
    kVersionId,
    kVersionNumber,
    kTimestamp,
    kOrdinal,
    kRowId,
    kLastUpdated,
  };
  std::vector<std::pair<std::string, Fact>> columns;
  std::string insert;
  std::string remove;
  std::string update_before;
  std::string update_after;
};

// Gives field ids to the columns of files that were written without them.
struct NameMapping {
  std::vector<std::string> names;
  std::optional<int> field_id;
  std::vector<NameMapping> children;
};

// What CREATE TABLE says.
struct Definition {
  std::vector<Field> fields;  // without ids
  std::vector<size_t> key_positions;
  Properties properties;
  std::optional<std::string> comment;
};

// A table of any format, as it was when it was loaded. Immutable, and so thread-safe.
class Table {
 public:
  virtual ~Table() = default;

  virtual const std::string& name() const = 0;  // for messages
  virtual const std::string& uuid() const = 0;
  virtual const std::string& location() const = 0;
  virtual const Schema& schema() const = 0;
  virtual int last_field_id() const = 0;
  virtual const Properties& properties() const = 0;
  virtual const std::vector<NameMapping>& name_mapping() const = 0;
  virtual std::optional<Lineage> lineage() const = 0;
  virtual const FeedDialect& feed_dialect() const = 0;

  // What the last Change::state said.
  virtual std::optional<std::string> state() const = 0;

  // Every retained version, abandoned ones too.
  virtual const std::vector<Version>& versions() const = 0;
  // Null if no rows were ever committed.
  virtual const Version* current() const = 0;
  // Null if there is no such branch or tag.
  virtual const Version* FindRef(const std::string& ref) const = 0;
  // The version that was current at that time, or null.
  virtual const Version* FindAt(int64_t timestamp_ms) const = 0;

  virtual const Schema& SchemaOf(const Version& version) const = 0;

  // In the order of their commits. Statistics and partition values are typed by `schema`.
  virtual std::vector<LiveFilePtr> Files(const Version& version, const Schema& schema) const = 0;

  // How `version` differs from its parent, which must be retained.
  virtual std::vector<FileChange> Diff(const Version& version, const Schema& schema) const = 0;

  // Every file that a retained version needs, metadata included.
  virtual std::vector<std::string> AllPaths() const = 0;

  // Fails, naming the reason, unless Commit can work.
  virtual void CheckWritable() const = 0;

  // The number that a change which is not blind gets.
  virtual int64_t next_version_number() const = 0;

  // An empty table that takes this one's place when it commits.
  virtual std::shared_ptr<const Table> StageReplacement(const Definition& definition) const = 0;

  // Publishes `change`, all or nothing, and keeps `files` unless it certainly failed. Gives the
  // new version, if the change makes one. Fails with kCommitConflict if the statement has to run
  // again on a newer table, and with kCommitUnknown if the outcome cannot be learned.
  virtual std::optional<Version> Commit(const Change& change, PendingFiles& files) const = 0;
};

using TablePtr = std::shared_ptr<const Table>;

// Where flows keep what they remember. Other engines' clean-ups pass over names that start with _.
std::string StateFolder(const Table& table);

}  // namespace tarn::table
