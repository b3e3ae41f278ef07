#pragma once

#include <functional>
#include <map>
#include <set>

#include "base/options.h"
#include "connector/address.h"
#include "connector/log.h"

// The interface behind which each kind of source database stands.
//
// Two SQLSTATEs have a meaning here. kLogGap says that the log lacks changes which the replica has
// not applied. kMustCopy says that the log cannot keep one table right, so it must be copied again.
namespace tarn::connector {

// A piece of a table that one short transaction can read. Only the connector reads the bounds.
struct Range {
  PartId part = 0;
  std::string first;
  std::string end;
};

using TransactionFilter = std::function<bool(const Transaction&)>;

// Says which committed transactions a snapshot includes.
struct Snapshot {
  TransactionFilter has;
  TransactionFilter may_have;  // Of the others. Null if the snapshot is known exactly.
  int64_t micros = 0;          // When it was taken, by the clock of Transaction::commit_micros.
};

using RowConsumer = std::function<void(std::span<const Cell>)>;

// Some columns of a table.
struct Selection {
  const SourceTable& table;
  std::vector<ColumnId> column_ids;
};

// The values of a table's changes that will be used. A decoder may give any other as unchanged.
struct UsedColumns {
  std::vector<ColumnId> after;
  std::vector<ColumnId> before;
  // The types in which columns will be stored. A decoder may give a value that its type holds as a
  // Cell::kNumber, if it always does so for that value. Other columns have no such cells.
  std::map<ColumnId, table::Type> types;
};

// How much log a source keeps for a replica.
struct Retention {
  Position end = 0;  // The position of the source's latest durable change.
  int64_t bytes = 0;
  int64_t unread_bytes = 0;   // From the replica's position to `end`.
  bool is_read = false;       // Whether some process is reading the replica's log.
  std::string oldest_writer;  // Describes the oldest open transaction that has written, if any.
};

// The result of Database::Compare.
struct Comparison {
  std::optional<std::string> doubt;  // Why the table must be copied again.
  std::string details;               // What to pass as `before` next time.
};

// One connection to a source database, on behalf of one replica. Not thread-safe.
class Database {
 public:
  virtual ~Database() = default;

  // The schema whose tables go directly into the replica's namespace.
  virtual std::string default_schema() const = 0;
  // Whether a replica that names no tables takes those of the other schemas too.
  virtual bool includes_other_schemas() const = 0;
  // Returns what stops a replica from starting, each with the statement that fixes it.
  virtual std::vector<std::string> FindProblems() = 0;

  using TableFilter = std::function<bool(const std::string& schema, const std::string& name)>;
  virtual std::vector<SourceTable> ListTables(const TableFilter& filter) = 0;
  // Has the source log the changes of those `tables` that have no problem, and of no others.
  // Returns whether anything changed. A table that is locked is left for a later call.
  virtual bool Publish(std::span<const SourceTable> tables) = 0;

  // Compares a table with its `before`, which is SourceTable::details or an earlier
  // Comparison::details. The table's changes have been applied up to `applied`, by `key`.
  virtual Comparison Compare(const std::string& before, const SourceTable& table,
                             std::span<const ColumnId> key, Position applied) = 0;
  // Returns a decoder, which must not outlive `layout`. Fails with kMustCopy if it is in doubt
  // which columns the layout has. Thread-safe.
  virtual std::unique_ptr<RowDecoder> MakeDecoder(const std::string& details,
                                                  const RowLayout& layout,
                                                  const UsedColumns& used) const = 0;

  // Has the source keep its log from now on, in place of any that it kept for this replica.
  // `on_wait` is told whom that waits for, if it takes long.
  virtual Progress StartLog(std::span<const SourceTable> tables,
                            const std::function<void(const std::string&)>& on_wait) = 0;
  // Opens the log at `progress`, whose origin it may update. The log must have come as far as
  // `furthest`, and may leave out the tables that `filter` refuses. The filter must be thread-safe.
  // Fails with kInUse if another process has the log open.
  virtual std::unique_ptr<Log> OpenLog(Progress& progress, Position furthest,
                                       const TableFilter& filter) = 0;
  // Opens a private copy of the log, from no later than `progress`.
  virtual std::unique_ptr<Log> OpenLogCopy(const Progress& progress, const TableFilter& filter) = 0;
  // Is told how far the open log has been read, before the tables are listed. Fails with kLogGap if
  // the source may have stopped logging some changes. May update the origin.
  virtual void CheckLog(Progress& progress) = 0;
  // Removes all that the source keeps for this replica.
  virtual void DropLog() = 0;
  virtual Retention MeasureLog(const Progress& progress) = 0;
  // Returns a position that is after every transaction so far, and that the log will soon reach.
  virtual Position Mark() = 0;
  // Describes each open transaction that has written to a part. The log can have a transaction
  // before queries see it. Such a transaction is still among these, or else SplitIntoRanges and
  // BeginSnapshot wait for it.
  virtual std::map<PartId, std::set<std::string>> ListWriters() = 0;

  // Splits the table into ranges of about `bytes`, which cover every row that is there now and does
  // not change. A row that changes may be in none of the reads of these ranges, or in several.
  virtual std::vector<Range> SplitIntoRanges(const SourceTable& table, int64_t bytes) = 0;
  // Reads one range, in a transaction of its own.
  virtual void ReadRange(const Selection& selection, const Range& range,
                         const RowConsumer& consume) = 0;

  // ReadAll and ReadKeys may be called between these two, and see one snapshot. If it
  // `must_be_exact`, no transaction that it only may have is one that changes the table.
  virtual Snapshot BeginSnapshot(const SourceTable& table, bool must_be_exact) = 0;
  virtual void EndSnapshot() = 0;
  virtual void ReadAll(const Selection& selection, const RowConsumer& consume) = 0;
  // Reads the rows of `part` that have these keys. `values` has a list of texts for each of the
  // columns in `key`.
  virtual void ReadKeys(const Selection& selection, PartId part, std::span<const ColumnId> key,
                        std::span<const std::vector<std::string>> values,
                        const RowConsumer& consume) = 0;
};

// What a connection needs.
struct Access {
  Address address;
  OptionMap options;
  std::string replica_id;
  // Is called during every wait for the source. If it returns true, the wait fails with kCancelled.
  std::function<bool()> is_stopped;
};

// The options that the address's connector takes. Fails if there is no such connector.
std::vector<std::string> OptionsFor(const Address& address);
std::unique_ptr<Database> Connect(const Access& access);

}  // namespace tarn::connector
