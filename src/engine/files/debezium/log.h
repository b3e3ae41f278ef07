#pragma once

#include <mutex>

#include "engine/files/debezium/layouts.h"
#include "engine/files/debezium/placeholder.h"
#include "engine/files/debezium/servers.h"
#include "engine/files/debezium/snapshots.h"
#include "engine/files/debezium/tombstones.h"
#include "engine/files/reader.h"

namespace tarn::files::debezium {

// Whether `option`, the value of the option 'table', allows the table with this qualified name.
bool MatchesTable(const std::optional<std::string>& option, const std::string& name);
// Returns a table's qualified name, with its connector's topic.prefix in front if `option` has one,
// which tells shards apart.
std::string NameAsChosen(const std::optional<std::string>& option, const std::string& name,
                         std::string_view prefix);

// The options of the Debezium format, parsed and checked.
struct DebeziumOptions {
  // What a null in an update means, in a column of large values that have no placeholder.
  enum class LargeNulls : uint8_t { kUnknown, kUnchanged, kNull };

  explicit DebeziumOptions(const Request& request);

  std::optional<std::string> table;
  int64_t epoch;
  std::vector<int64_t>
      failovers_ms;  // Sorted. Each raises the epoch of the events sent from then on.
  std::optional<std::vector<std::string>> key_columns;  // As in Source.
  bool is_by_arrival;  // Events are ordered by file name and line, not by log position.
  bool snapshots_replace;
  BinaryText binary;
  std::set<std::string> binary_columns;  // The columns declared as BINARY, in lower case.
  LargeNulls large_nulls;
  Placeholder placeholder;
  LayoutHistory::ColumnHints hints;
  bool has_types;  // Whether a provided schema or the target table gives the columns' types.
};

// What the events of one source table show about that table. Most of these facts are saved in the
// replica's LogMemory between batches.
struct TableFacts {
  // A streamed MySQL event whose `row` is 0. Two such events at one position reveal a compressed
  // transaction, unless they are the halves of a key change.
  struct FirstRow {
    auto operator<=>(const FirstRow&) const = default;

    LogPosition position;
    char op = 0;
    uint32_t checksum = 0;  // A checksum of the event's images.
  };

  void Merge(const TableFacts& other);

  std::string short_name;             // The value of _table.
  std::string memory_key;             // The table's key in the replica's memory.
  std::optional<LogPosition> lowest;  // The lowest position of the events that were read.
  ServerTracker servers;
  SnapshotTracker snapshots;
  LayoutHistory layouts;
  // The columns, in lower case, that have held a large value and whose type has no placeholder.
  std::set<std::string> large_columns;
  std::vector<FirstRow> first_rows;
  // For each epoch, the fingerprint of the last file that a statement read.
  std::map<int64_t, std::string> last_files;
};

// Stands, in messages, for the table of events that name none.
constexpr const char* kNoNamedTable = "no named table";

// What one part has learned about the log, during schema inference or while reading rows.
struct Findings {
  std::map<std::string, TableFacts> tables;  // By qualified name.
  std::set<std::string> other_tables;        // The tables whose events were skipped.
  // The columns that have NaN or an infinity, which JSON can only write as text.
  std::set<std::string> columns_with_nans;
  std::set<SourceDatabase> databases;
  TombstoneTracker tombstones;
  std::vector<LogPosition> partial_inserts;
  std::vector<LogPosition> overlapping_inserts;
  std::vector<LogPosition> moving_deletes;
  std::set<std::string> unchanged_columns;
  bool has_tombstones = false;  // Kafka's tombstones, which are null messages.
  bool has_deletes = false;
  bool has_flattened_without_deletes = false;
};

// The state that all the Debezium files of one query share. Schema inference fills the log before
// any row is read, so that each event can be ranked against all the snapshots in the files. The
// query's FileFormat shares ownership with the statement that applies the events.
class DebeziumLog final : public ChangeLog {
 public:
  explicit DebeziumLog(const Request& request);

  const DebeziumOptions& options() const { return options_; }

  // Merges the findings of one part. Thread-safe.
  void Add(const Findings& findings);

  // Ends schema inference. Implements FileFormat::FinalizeColumns.
  void FinalizeColumns(std::vector<table::Field>& columns, size_t provided);

  // Whether the events of the table with this qualified name are to be read.
  bool Wants(const std::string& table) const;
  // Valid only after schema inference, as are the checks below.
  const TableFacts& FactsOf(const std::string& table) const;
  const TombstoneTracker& tombstones() const { return found_.tombstones; }
  // Fails if the files mix tables, and the query cannot tell their events apart.
  void CheckOneTable(bool uses_table_column) const;
  // Fails on a change of server in a stream that passes _sequence on, as into a table of raw
  // events. A later statement that orders by _sequence could not detect the change. Thread-safe.
  void CheckStreamedServers();
  // Null unless the events are being applied.
  const Replica* replica() const { return replica_ ? &*replica_ : nullptr; }
  // The type of _sequence, which depends on the option 'sequence'.
  table::Type PositionType() const;

  void Begin(Replica replica) override;
  table::Literal DefaultOf(const table::Field& column) const override;
  const std::set<std::string>& columns() const override { return columns_; }
  Summary Finish() override;

 private:
  void ReportMissingTable(bool has_columns);
  std::string MemoryKey(const std::string& table, const TableFacts& facts) const;
  void Restore(TableFacts& facts) const;
  void CheckNames() const;
  void LeaveOutOtherTables();
  // Whether the replica has had events, but has no memory of them.
  bool HasUnknownPast() const;

  std::vector<std::string>& warnings_;  // The statement's warnings.
  DebeziumOptions options_;
  std::vector<table::Field> expected_;
  std::vector<const Records*> partitions_;
  bool is_sample_;
  std::string* note_;         // In a stream, the name of the source table, kept between batches.
  LogMemory* stream_memory_;  // Null unless a stream's servers have yet to be checked.

  std::mutex mutex_;
  Findings found_;
  std::set<std::string> columns_;
  std::optional<Replica> replica_;
  std::set<std::string> unwanted_;  // The tables that the replica's query filters out.
  std::string missing_table_warning_;
};

}  // namespace tarn::files::debezium
