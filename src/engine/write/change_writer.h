#pragma once

#include "engine/write/row_differences.h"
#include "engine/write/row_rules.h"
#include "engine/write/table_writer.h"

namespace tarn::engine {

// Turns the rows that a statement adds, and the positions that it takes away, into a change. It
// does what the table asks: enforces its rules, copies files or marks deletes, and records the
// changes.
class ChangeWriter {
 public:
  struct Options {
    std::string command;  // as in Settings::copy_on_write
    bool with_lineage = true;
    // False if the change's files say it all, as when rows are only added.
    bool needs_change_files = true;
    // If set, every file that is retired is copied, and its rows are read as these columns.
    std::optional<std::vector<table::Field>> rewrites_from;
  };

  // One thread's new rows, which have the writer's types. Those that are not flushed are lost.
  class Stream {
   public:
    explicit Stream(ChangeWriter& writer);

    // `is_update` says of a row whether it takes an old one's place.
    void Append(DataChunk& rows, const std::function<bool(idx_t)>& is_update = nullptr);
    void Flush();

   private:
    ChangeWriter& writer_;
    TableWriter::Stream rows_;
    std::optional<TableWriter::Stream> changes_;
  };

  // `table` must outlive the writer. `columns` are those that it will have after the commit.
  ChangeWriter(ClientContext& context, const table::TableDefinition& table,
               std::vector<table::Field> columns, const Options& options,
               table::PendingFiles& pending);

  // The columns, then any lineage.
  const Types& types() const { return rows_.types(); }

  // Refuses a table that takes no new rows. Call it before making a stream.
  void ExpectRows();

  // At most once a file. The positions are live, and in only one of the sets.
  void Retire(const table::LiveFilePtr& file, table::Positions deleted, table::Positions updated);

  // Call once every stream has been flushed.
  table::Change Finish();

 private:
  void RecordOldRows(std::span<const table::FileRows> rows, const std::string& change_type);

  ClientContext& context_;
  const table::TableDefinition& table_;
  std::vector<table::Field> columns_;
  std::optional<std::vector<table::Field>> rewrites_from_;
  table::Settings settings_;
  bool copies_files_;
  std::optional<RowRules> rules_;
  TableWriter rows_;
  std::optional<TableWriter> changes_;
  std::optional<RowDifferences> differences_;  // if those have a column that users do not see
  table::Change change_;
  std::vector<table::FileRows> deleted_;
  std::vector<table::FileRows> updated_;
  std::vector<table::FileRows> survivors_;
};

// A query for stored rows: `columns` as c0, c1, ..., then `extras`, which may use a ScanInternal's
// hidden columns.
QueryNodePtr StoredRows(ClientContext& context, const table::TableDefinition& table,
                        const std::vector<table::Field>& columns,
                        std::span<const table::FileRows> rows, const std::string& extras);

// The `extras` that copy the lineage, if the table keeps it. A row that `is_updated` keeps only its
// id.
std::string LineageExtras(const table::TableDefinition& table, bool is_updated);

}  // namespace tarn::engine
