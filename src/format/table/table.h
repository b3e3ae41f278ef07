#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "format/table/commit.h"
#include "format/table/files/data_file.h"
#include "format/table/schema/schema.h"
#include "format/table/schema/shredding.h"

namespace tarn::table {

// One commit of rows.
struct Version {
  int64_t id = 0;
  std::optional<int64_t> number;  // rises with each commit; some old tables have none
  int64_t timestamp_ms = 0;
  std::optional<int64_t> parent_id;

  bool is_first = false;  // the table never had rows before it
};

// What a commit's writer recorded about it.
struct VersionRecord {
  std::string path;       // of the file that lists its contents
  std::string operation;  // in the format's own words
  std::string command;    // the statement, if it is known
  std::string engine;
  Properties summary;
  bool changes_rows = true;   // false for a compaction
  bool replaces = false;      // it made the table anew, though the line of versions goes on
  bool purges = false;        // as Change::purges
  bool removes_files = true;  // false only if it needs every file that its parent needed
  // As Change::state, after the commit. Nothing if it is as it was before.
  std::optional<std::string> state;
  // The number that its state was written for, if a commit to another branch took that number.
  std::optional<int64_t> planned_number;
};

// One data file before and after a commit; null where the table does not hold it.
struct FileChange {
  LiveFilePtr before;
  LiveFilePtr after;
};

// The rough size of a version, which is cheaper to learn than its files.
struct Extent {
  int64_t files = 0;
  int64_t rows = 0;
};

// The columns in which a data file may store its rows' lineage.
struct Lineage {
  Field row_id;
  Field last_updated;
  bool is_kept = false;  // otherwise both read as null, and are not written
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

// How the columns of a data file are matched to the schema's.
struct ColumnMatching {
  enum Key : uint8_t {
    kFieldId,  // or through `name_mapping`, for a column that has none
    kStoredName,
    kStoredId,  // or by name, for a field that has none
  };

  Key key = kFieldId;
  std::vector<NameMapping> name_mapping;
};

// A file in a table's folder that no version needs.
enum class Stray : uint8_t { kOrphan, kNotOurs, kAnotherTables };

// What a table's properties ask of writers.
struct Settings {
  std::string data_folder;
  std::string codec = "zstd";
  int64_t file_bytes = int64_t{512} << 20;
  Shredding shredding;
  bool stores_partition_columns = true;
  bool has_deletes = true;              // otherwise every change to a file rewrites it
  std::set<std::string> copy_on_write;  // the commands that must leave no deletes, as in "MERGE"

  std::optional<std::string> change_folder;  // if updates and deletes must be recorded in files

  // The changes of schema that need no file to be rewritten.
  bool has_initial_defaults = false;  // a new column can give the rows already there a value
  bool widens_in_place = true;        // a column can take a type that table::Widens allows

  // In Spark SQL.
  std::map<std::string, std::string> checks;  // by name
  std::map<int, std::string> generated;       // by field id
  std::optional<std::string> no_new_rows;     // the reason, if a rule cannot be kept

  bool ages_once_replaced = false;  // rather than from when the version was made
  bool may_remove_files = true;
  std::vector<std::string> own_folders;     // where a file that no version names is litter
  std::vector<std::string> shared_folders;  // where it writes files among those of others
  int64_t max_version_age_ms = int64_t{7} * 24 * 60 * 60 * 1000;
  bool sets_version_age = false;  // the table asks for that age itself
  // A version that would lose none of its files stays at least so long, as its record does anyway.
  int64_t min_record_age_ms = 0;
  int64_t min_versions = 1;
  std::optional<int64_t> max_ref_age_ms;
};

// What CREATE TABLE says.
struct NewTable {
  struct PartitionTerm {
    std::vector<std::string> column;  // a path through structs
    Transform transform;
    std::string name;  // empty for the usual one
  };

  std::vector<Field> fields;  // without ids
  std::vector<size_t> key_positions;
  Properties properties;
  std::optional<std::string> comment;
  std::vector<PartitionTerm> partitioning;
  std::string format;  // in lower case; empty for the default, or for that of a replaced table
  std::string owner;
  std::optional<std::string> location;
  std::map<std::string, std::string> checks;  // as in Settings
};

// What each format records in a way of its own.
struct Description {
  std::string format;  // as in NewTable
  std::optional<std::string> comment;
  std::optional<std::string> owner;
  Properties protocol;     // its versions and features, as the properties that would ask for them
  Properties to_recreate;  // those, and the others that a user can set
};

// A table of any format, as it was when it was loaded. Immutable, and so thread-safe.
class Table : public std::enable_shared_from_this<Table> {
 public:
  virtual ~Table() = default;

  virtual const std::string& name() const = 0;  // for messages
  virtual const std::string& uuid() const = 0;
  virtual const std::string& location() const = 0;
  virtual const Schema& schema() const = 0;

  virtual PartitionSpecPtr spec() const = 0;  // for new files; never null
  virtual const SortOrder& sort_order() const = 0;
  virtual const Properties& properties() const = 0;
  virtual Description Describe() const = 0;
  virtual ColumnMatching matching() const = 0;
  virtual std::optional<Lineage> lineage() const = 0;
  virtual const FeedDialect& feed_dialect() const = 0;

  // Makes the new ones among `fields`, which are a next schema's, this table's: gives them ids, and
  // the nearest types that it can store. A column that becomes a decimal of another scale counts as
  // new in a format that ties the scale to the id.
  virtual void AssignFieldIds(std::span<Field> fields) const = 0;

  // Fails if a property has a value that cannot be honoured.
  virtual Settings settings() const = 0;

  // What the last Change::state said.
  virtual std::optional<std::string> state() const = 0;

  // Every retained version, abandoned ones too.
  virtual const std::vector<Version>& versions() const = 0;
  virtual const std::map<std::string, Ref>& refs() const = 0;

  // The branch that is read and committed to.
  virtual const std::string& branch() const = 0;

  // The same table, on a branch that it has.
  virtual std::shared_ptr<const Table> OnBranch(const std::string& branch) const = 0;

  // The same table and branch, with whatever has been committed since. Null if it has gone.
  virtual std::shared_ptr<const Table> Reload() const = 0;

  // Null if there is no such branch or tag.
  virtual const Version* FindRef(const std::string& ref) const = 0;

  // Null if no rows were ever committed.
  const Version* current() const { return FindRef(branch()); }

  // The version that was current on the main branch at that time, or null.
  virtual const Version* FindAt(int64_t timestamp_ms) const = 0;

  // Whether the commit of the table's state, which was planned under that number, led to the
  // current version with no rollback, restore or replacement since. As far as history has expired,
  // it is taken to have done so.
  virtual bool IsAncestor(int64_t number) const = 0;

  virtual const Schema& SchemaOf(const Version& version) const = 0;
  virtual VersionRecord RecordOf(const Version& version) const = 0;
  virtual Extent Measure(const Version& version) const = 0;

  // Those that may have rows matching `filter`, in the order of their commits. Statistics are
  // typed by `schema`.
  virtual std::vector<LiveFilePtr> Files(const Version& version, const Schema& schema,
                                         const Predicate& filter) const = 0;

  // Without statistics. Each deletion vector counts as a file.
  virtual std::vector<DataFile> DeleteFiles(const Version& version) const = 0;

  // How `to` differs from `from`, or from no rows if that is null.
  virtual std::vector<FileChange> Diff(const Version* from, const Version& to,
                                       const Schema& schema) const = 0;

  // The files in which the commit's writer recorded its changes; none if it did not.
  virtual std::vector<LiveFilePtr> ChangeFiles(const Version& version,
                                               const Schema& schema) const = 0;

  // Every file that the table needs if it keeps only `versions`, metadata included. With none, the
  // records that belong to no version, such as the whole of a Delta log.
  virtual std::set<std::string> Paths(std::span<const Version> versions) const = 0;

  virtual Stray Classify(const std::string& path) const = 0;

  // Fails, naming the reason, unless files can be committed.
  virtual void CheckWritable() const = 0;

  // The number that a change gets if no other commits first.
  virtual int64_t next_version_number() const = 0;

  // An empty table that takes this one's place when it commits.
  virtual std::shared_ptr<const Table> StageReplacement(const NewTable& definition) const = 0;

  // Publishes `change`, all or nothing, and keeps `files` unless it certainly failed. Gives the
  // new version, if the change makes one. Fails with kCommitConflict if the statement has to run
  // again on a newer table, and with kCommitUnknown if the outcome cannot be learned.
  virtual std::optional<Version> Commit(const Change& change, PendingFiles& files) const = 0;
};

using TablePtr = std::shared_ptr<const Table>;

// The files of the current version, if there is one.
std::vector<LiveFilePtr> CurrentFiles(const Table& table, const Schema& schema);
bool HasRows(const Table& table);

// Where flows keep what they remember. Other engines' clean-ups pass over names that start with _.
std::string StateFolder(const Table& table);

// For a replacement that names another format than the table's own.
[[noreturn]] void FailOtherFormat(const Table& table, std::string_view format);

// The partition field for a term of PARTITIONED BY, without its name and id.
PartitionField BindPartitionTerm(const Schema& schema, const NewTable::PartitionTerm& term);

}  // namespace tarn::table
