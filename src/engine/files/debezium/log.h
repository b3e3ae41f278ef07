#pragma once

#include <mutex>

#include "engine/files/debezium/layouts.h"
#include "engine/files/debezium/placeholder.h"
#include "engine/files/debezium/servers.h"
#include "engine/files/debezium/snapshots.h"
#include "engine/files/reader.h"

namespace tarn::files::debezium {

// The options of the format.
struct Settings {
  // What a null in an update means, in a column of large values that have no placeholder.
  enum class LargeNulls : uint8_t { kUnknown, kUnchanged, kNull };

  explicit Settings(const Request& request);

  // Whether 'table' allows the table of that qualified name.
  bool Fits(const std::string& name) const;
  // Whether 'table' has a topic.prefix before that qualified name, to tell shards apart.
  bool NamesShardOf(const std::string& name) const;

  std::optional<std::string> table;
  int64_t epoch;
  bool is_by_arrival;
  bool snapshots_replace;
  BinaryText binary;
  std::set<std::string> binary_columns;  // declared so, in lower case
  LargeNulls large_nulls;
  Placeholder placeholder;
  Layouts::Said said;
  bool has_types;  // from a schema, or from the table that is to take the rows
};

// What the events of one source table show of it.
struct TableFacts {
  // A streamed MySQL event whose row is 0. A position has only one, unless it is compressed.
  struct FirstRow {
    auto operator<=>(const FirstRow&) const = default;

    Position position;
    char op = 0;
    uint32_t checksum = 0;  // of its images
  };

  void Merge(const TableFacts& other);

  std::string short_name;          // as in _table
  std::string memory_key;          // its name in the replica's memory
  std::optional<Position> lowest;  // of the events that were read
  Servers servers;
  Snapshots snapshots;
  Layouts layouts;
  std::set<std::string> large_columns;  // columns without a placeholder, in lower case
  std::vector<FirstRow> first_rows;
  std::map<int64_t, std::string> last_files;  // for each epoch, the last file that a statement read
};

// What a thread has learned, from a survey or from reading rows.
struct Findings {
  std::map<std::string, TableFacts> tables;  // by qualified name
  std::set<std::string> other_tables;
  std::set<std::string> columns_with_nans;  // or infinities, which JSON can only spell as text
  std::set<Database> databases;
  std::vector<Position> partial_inserts;
  std::set<std::string> unchanged_columns;
  bool has_tombstones = false;
  bool has_deletes = false;
  bool has_flattened_without_deletes = false;
};

// What all the files of one query share. The survey fills it before any row is read.
class Log final : public ChangeLog {
 public:
  explicit Log(const Request& request);

  const Settings& settings() const { return settings_; }

  // Thread-safe.
  void Add(const Findings& findings);

  // Ends the survey, as FileFormat::Settle.
  void Settle(std::vector<table::Field>& columns, size_t provided);

  // These are for after the survey.
  // Whether the events of the table of that qualified name are to be read.
  bool Wants(const std::string& table) const;
  const TableFacts& FactsOf(const std::string& table) const;
  // Fails if the files mix tables, and the query cannot tell their events apart.
  void CheckOneTable(bool uses_table_column) const;
  // For a stream that passes _sequence on, as into a table of raw events. Whoever orders by it
  // later cannot see a change of server, so this fails on one. Thread-safe.
  void CheckStreamedServers();
  // Null unless the events are being applied.
  const Replica* replica() const { return replica_ ? &*replica_ : nullptr; }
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
  bool HasUnknownPast() const;

  std::vector<std::string>& warnings_;  // the statement's
  Settings settings_;
  std::vector<table::Field> expected_;
  bool is_sample_;
  std::string* note_;         // a stream's table, from batch to batch
  LogMemory* stream_memory_;  // null unless a stream's servers have yet to be checked

  std::mutex mutex_;
  Findings found_;
  std::set<std::string> columns_;
  std::optional<Replica> replica_;
  std::set<std::string> unwanted_;  // the tables that the replica's query filters out
  std::string missing_table_warning_;
};

}  // namespace tarn::files::debezium
