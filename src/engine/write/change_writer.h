#pragma once

#include "engine/write/row_differences.h"
#include "engine/write/row_rules.h"
#include "engine/write/table_writer.h"

namespace tarn::engine {

// Builds a table::Change from the rows that a statement adds and the positions that it removes. It
// follows the table's settings: it enforces constraints, chooses between copy-on-write and marking
// rows as deleted, and writes change files.
//
// Many threads may add rows at once, each through its own Stream. The other methods are for one
// thread.
class ChangeWriter {
 public:
  // What the statement needs of the writer.
  struct Options {
    std::string command;       // Such as "MERGE". It is looked up in Settings::copy_on_write.
    bool with_lineage = true;  // Whether the new rows come with their lineage columns.
    // False if the added and removed files already show every change, as when rows are only added.
    bool needs_change_files = true;
    // If set, every file that is passed to RemoveRows is rewritten, and its rows are read as these
    // columns.
    std::optional<std::vector<table::Field>> rewrites_from;
  };

  // Takes one thread's new rows, which must have the writer's types(). Rows that are not flushed
  // are lost.
  class Stream {
   public:
    explicit Stream(ChangeWriter& writer);

    // `is_update` tells whether the row at an index replaces an old row. By default none does.
    void Append(DataChunk& rows, const std::function<bool(idx_t)>& is_update = nullptr);
    void Flush();

   private:
    ChangeWriter& writer_;
    TableWriter::Stream rows_;
    std::optional<TableWriter::Stream> changes_;
  };

  // `table` must outlive the writer. `columns` are the table's columns after the commit.
  ChangeWriter(ClientContext& context, const table::TableDefinition& table,
               std::vector<table::Field> columns, const Options& options,
               table::PendingFiles& pending);

  // The types of the columns, then of any lineage columns.
  const Types& types() const { return rows_.types(); }

  // Prepares the table's constraints, and fails if the table takes no new rows. Call it before
  // making a Stream.
  void ExpectRows();

  // Removes rows from `file`. Call it at most once for each file. Each position must be live, and
  // be in only one of the two sets.
  void RemoveRows(const table::LiveFilePtr& file, table::Positions deleted,
                  table::Positions updated);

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
  // Set if change files are written and the table has a hidden version map.
  std::optional<RowDifferences> differences_;
  table::Change change_;
  std::vector<table::FileRows> deleted_;
  std::vector<table::FileRows> updated_;
  std::vector<table::FileRows> survivors_;  // The rows to copy out of rewritten files.
};

// A query for stored rows. It gives `columns` as c0, c1, ..., and then `extras`: SQL expressions,
// each after a comma, which may use the virtual columns of ScanInternal.
QueryNodePtr StoredRows(ClientContext& context, const table::TableDefinition& table,
                        const std::vector<table::Field>& columns,
                        std::span<const table::FileRows> rows, const std::string& extras);

// The `extras` for StoredRows that copy the row lineage, if the table keeps it. With `is_updated`,
// rows keep only their ids.
std::string LineageExtras(const table::TableDefinition& table, bool is_updated);

}  // namespace tarn::engine
