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

namespace tarn::files {

// A change log's _op, _sequence and _columns again, under names that no source column hides.
constexpr const char* kLogOp = "__tarn_log_op";
constexpr const char* kLogSequence = "__tarn_log_sequence";
constexpr const char* kLogColumns = "__tarn_log_columns";

// The large values that an event leaves out since they did not change, by their names in lower
// case.
constexpr const char* kLogUnchanged = "__tarn_log_unchanged";

// A value of _sequence. The changes of any one row have rising positions.
struct LogPosition {
  auto operator<=>(const LogPosition&) const = default;

  static table::Type Type();
  Value ToValue() const;
  // Each row of MongoDB's first snapshot has an offset of its own. All but the first are marked so.
  bool continues_snapshot() const { return !is_streamed && log == 0 && row == 1; }

  int64_t epoch = 0;
  int64_t log = 0;
  int64_t offset = 0;
  bool is_streamed = false;  // so a snapshot's row ranks below a change at the same offset
  int64_t row = 0;
};

// What a table remembers of the logs that it follows: JSON for each source table, by its name.
using LogMemory = std::map<std::string, std::string>;

// Files that hold a database's changes. Beyond their rows, they tell whoever applies them what has
// happened to the source table as a whole. The caller calls Begin once the query is bound, then
// reads the rows, then calls Finish.
class ChangeLog {
 public:
  // The table that is to take the events, and how it takes them.
  struct Replica {
    // A column that the query gives the table.
    struct Output {
      std::string name;
      std::set<std::string> inputs;  // the log's columns that it is made from, in lower case
      bool is_copy = true;           // of its one input
    };

    std::string name;                   // for messages
    std::vector<table::Field> columns;  // none if the table has yet to be created
    std::vector<Output> outputs;
    // Whether the query may keep events that have this _table.
    std::function<bool(const std::string&)> takes;
    // Of a source column: whether the table takes it; whether its value stays when an event does
    // not carry it; and whether the statement may refer to it by name.
    std::function<bool(const std::string&)> stores;
    std::function<bool(const std::string&)> keeps_unsent;
    std::function<bool(const std::string&)> names;
    std::set<std::string> filled;  // its columns that earlier batches have written, in lower case
    bool skips_deletes = false;
    bool skips_truncates = false;
    bool has_events = false;  // events have been applied to the table before
    LogMemory memory;
  };

  struct Summary {
    // Each of these full snapshots replaces all that came before it.
    std::vector<LogPosition> new_snapshots;
    // Each of these passes for the table's first, since nothing is remembered of its past.
    std::vector<LogPosition> doubtful_snapshots;
    // The source tables that have had no events before, each with its lowest position.
    std::map<std::string, LogPosition> new_tables;
    // The inserts that lack an unchanged large value, as only a change of key does.
    std::vector<LogPosition> partial_inserts;
    std::set<std::string> unchanged_columns;  // where some event lacked a value, in lower case
    bool may_omit_values = false;             // the database leaves out unchanged large values
    bool shares_positions = false;            // two changes to one row can have one position
    bool reinserts = false;  // an update can be a delete and an insert of one key at one position
    bool needs_commit = false;  // of `memory`, even if no row changes
    LogMemory memory;
  };

  virtual ~ChangeLog() = default;

  // Fails if the events cannot be applied to `replica` rightly, as after a column was renamed.
  virtual void Begin(Replica replica) = 0;

  // What the source's rows hold in a column if they are older than the column; null if nothing.
  virtual table::Literal DefaultOf(const table::Field& column) const = 0;

  // The source's columns, in lower case. They are all that an event's _columns can list.
  virtual const std::set<std::string>& columns() const = 0;

  // Fails if the order of the events that were read is unknown.
  virtual Summary Finish() = 0;
};

// Null unless `plan`, which has not been optimised, is a scan of a change log.
std::shared_ptr<ChangeLog> ChangeLogOf(const dd::LogicalOperator& plan);

}  // namespace tarn::files
