#pragma once

#include <compare>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/duck/duckdb.h"
#include "format/table/schema/schema.h"

// The interface between a reader of a database's change events and the statement that applies them.
namespace tarn::files {

// Copies of a change log's _op, _sequence and _columns, under names that no source column can hide.
constexpr const char* kLogOp = "__tarn_log_op";
constexpr const char* kLogSequence = "__tarn_log_sequence";
constexpr const char* kLogColumns = "__tarn_log_columns";

// A hidden column that lists, in lower case, the columns whose large values an event omits because
// the values did not change.
constexpr const char* kLogUnchanged = "__tarn_log_unchanged";

// A position in a source database's log, which is the value of _sequence. The changes to any one
// row have rising positions.
struct LogPosition {
  auto operator<=>(const LogPosition&) const = default;

  // The struct type of _sequence.
  static table::Type Type();
  Value ToValue() const;
  // Whether this is a row of MongoDB's first snapshot, other than its first row. Such rows are
  // flagged because each has a different offset.
  bool continues_snapshot() const { return !is_streamed && log == 0 && row == 1; }

  int64_t epoch = 0;  // The option 'epoch', which the user raises after a failover.
  int64_t log = 0;    // The number of the log file, in a database that has such files.
  int64_t offset = 0;
  // False for a snapshot's row, which ranks below a change at its offset.
  bool is_streamed = false;
  int64_t row = 0;  // Orders the changes that share an offset.
};

// The state that a table or a stream keeps between batches about the change logs that it reads. The
// key is the name of a source table, and the value is JSON.
using LogMemory = std::map<std::string, std::string>;

// Files that hold a database's changes, as one query reads them. Besides giving rows, a change log
// tells the statement that applies it what has happened to the source table as a whole, such as a
// new snapshot. The caller calls Begin once the query is bound, then reads the rows, then calls
// Finish.
class ChangeLog {
 public:
  // The table to which the events will be applied, and how the statement applies them.
  struct Replica {
    // A column that the query writes to the table.
    struct Output {
      std::string name;
      std::set<std::string> inputs;  // The log's columns that the output uses, in lower case.
      bool is_copy = true;           // Whether the output is a plain copy of one input.
    };

    std::string name;                   // For messages.
    std::vector<table::Field> columns;  // Empty if the table has yet to be created.
    std::vector<Output> outputs;
    // Whether the query's filters may keep events that have this value of _table.
    std::function<bool(const std::string&)> takes;
    // Whether the table stores this source column, or a value that is computed from the column.
    std::function<bool(const std::string&)> stores;
    // Whether this source column keeps its stored value when an event omits the column.
    std::function<bool(const std::string&)> keeps_unsent;
    // Whether the statement may refer to this source column by name.
    std::function<bool(const std::string&)> names;
    // The table's columns that earlier batches have written, in lower case.
    std::set<std::string> filled;
    bool skips_deletes = false;
    bool skips_truncates = false;
    bool has_events = false;  // Whether events have been applied to the table before.
    LogMemory memory;
  };

  // What the events that were read mean for the table as a whole.
  struct Summary {
    // The full snapshots that replace every earlier event.
    std::vector<LogPosition> new_snapshots;
    // The snapshots that are assumed to be the table's first only because the table has no memory
    // of its earlier events. The caller must check the assumption against the table's rows.
    std::vector<LogPosition> unverified_snapshots;
    // The source tables that have had no events before, each with its lowest position.
    std::map<std::string, LogPosition> new_tables;
    // The inserts that omit an unchanged large value. Only a change of key produces such an insert.
    std::vector<LogPosition> partial_inserts;
    // Those of them that were made before a snapshot had read the table, and so may be in it.
    std::vector<LogPosition> overlapping_inserts;
    // The deletes that are known to be half of a change of key, as a topic's headers show.
    std::vector<LogPosition> moving_deletes;
    // The columns, in lower case, whose value some event omitted as unchanged.
    std::set<std::string> unchanged_columns;
    bool may_omit_values = false;   // The database omits unchanged large values.
    bool shares_positions = false;  // Two changes to one row can have the same position.
    // An update can arrive as a delete and an insert of the same key at the same position.
    bool reinserts = false;
    bool needs_commit = false;  // `memory` must be committed even if no row changes.
    LogMemory memory;
  };

  virtual ~ChangeLog() = default;

  // Fails if the events cannot be applied to `replica` correctly, as after a column was renamed.
  virtual void Begin(Replica replica) = 0;

  // The value of `column` in the source's rows that are older than the column. Null if no default
  // is known.
  virtual table::Literal DefaultOf(const table::Field& column) const = 0;

  // The source's columns, in lower case. An event's _columns lists only columns of this set.
  virtual const std::set<std::string>& columns() const = 0;

  // Fails if the order of the events that were read is unknown.
  virtual Summary Finish() = 0;
};

// The change log that `plan` scans, or null if `plan` is not such a scan. The plan must not have
// been optimised.
std::shared_ptr<ChangeLog> ChangeLogOf(const dd::LogicalOperator& plan);

}  // namespace tarn::files
