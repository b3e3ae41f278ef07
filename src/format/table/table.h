#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "format/table/commit.h"
#include "format/table/definition.h"
#include "format/table/history/history.h"
#include "format/table/new_table.h"

namespace tarn::table {

class Table;
using TablePtr = std::shared_ptr<const Table>;

// Makes changes to one loaded table take effect. Thread-safe.
class Committer {
 public:
  virtual ~Committer() = default;

  // The version number that a change gets if no other writer commits first.
  virtual int64_t next_version_number() const = 0;

  // Gives the new fields of a next schema their ids, and the nearest types that the table can
  // store. A column that becomes a decimal of another scale counts as new in a format that ties the
  // scale to the id.
  virtual void AssignFieldIds(std::span<Field> fields) const = 0;

  // The properties that the table must be given before it can take `next` as its schema.
  virtual PropertyChanges PropertiesNeededFor(const Schema& /*next*/) const { return {}; }

  // An empty table that takes the place of this committer's table at its first commit.
  virtual TablePtr StageReplacement(const NewTable& replacement) const = 0;

  // Publishes `change`, all or nothing, and keeps `files` unless the commit certainly failed.
  // Returns the new version, if the change makes one. Fails with kCommitConflict if the statement
  // must run again on a newer table, and with kCommitUnknown if the outcome cannot be learned.
  virtual std::optional<Version> Commit(const Change& change, PendingFiles& files) const = 0;
};

// The rough size of a version, which is cheaper to learn than its files.
struct Extent {
  int64_t files = 0;
  int64_t rows = 0;
};

// A table of any format, as it was when it was loaded: a definition, a history and a committer. The
// methods below give what a query sees, which in a transaction includes uncommitted changes. A
// table is immutable, and so thread-safe.
class Table : public TableDefinition, public std::enable_shared_from_this<Table> {
 public:
  using TableDefinition::TableDefinition;
  virtual ~Table() = default;

  // Both last as long as the table does.
  virtual const History& history() const = 0;
  virtual const Committer& committer() const = 0;

  // The same table on another of its branches.
  virtual TablePtr OnBranch(const std::string& branch) const = 0;

  // The same table and branch, with whatever has been committed since. Null if it has been dropped.
  // Only what is new is read, and the result is this table itself if nothing is.
  virtual TablePtr Reload() const = 0;

  // About how much memory the table takes, with what it has cached so far.
  virtual size_t memory_bytes() const { return 0; }

  // The version that a branch or a tag names, or null.
  virtual const Version* FindRef(const std::string& ref) const = 0;

  // Null if no rows were ever committed.
  const Version* current() const { return FindRef(branch()); }

  // Whether the commit of the table's flow state, which was planned as version `number`, led to the
  // current version with no rollback, restore or replacement since. Expired history counts as yes.
  virtual bool IsAncestor(int64_t number) const = 0;

  virtual Extent Measure(const Version& version) const = 0;

  // The version's data files that may have rows matching `filter`, in the order of their commits.
  // Their statistics have the types of `schema`.
  virtual std::vector<LiveFilePtr> Files(const Version& version, const Schema& schema,
                                         const Predicate& filter) const = 0;
};

// The data files of the current version, if there is one.
std::vector<LiveFilePtr> CurrentFiles(const Table& table, const Schema& schema);
bool HasRows(const Table& table);

// Refuses a replacement that names another format than `format`, which is the table's.
[[noreturn]] void FailOtherFormat(const Table& table, std::string_view format);

}  // namespace tarn::table
