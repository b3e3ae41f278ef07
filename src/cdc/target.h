#pragma once

#include "cdc/scd1/reconcile.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/types/chunks.h"
#include "format/table/table.h"

namespace tarn::cdc {

// The table that events are applied to, and the rules for it.
struct Target {
  // Events are held as rows of `columns` followed by these.
  // The last is there only with `has_lists`: the ids of the columns that an event writes, sorted,
  // of four bytes each.
  enum Extra : uint8_t { kKey, kSequence, kIsDelete, kBatch, kRow, kListed };
  // The batch of a delete that no event sent, which a truncate or a snapshot implies.
  static constexpr uint64_t kImplied = UINT64_MAX;
  // The batch of an upsert that no event sent, which brings a changed key the old key's values.
  static constexpr uint64_t kCarried = UINT64_MAX - 1;

  struct History {
    size_t start;  // positions in `columns`
    size_t end;
    std::vector<bool> is_tracked;  // by column
  };

  // Whether a flat chunk's event writes the field.
  bool Writes(const DataChunk& events, idx_t row, const FieldToReconcile& field) const;
  size_t ColumnOf(Extra extra) const { return columns.size() + extra; }
  Types EventTypes() const;

  std::vector<table::Field> KeyFields() const;
  // `columns`, then any version map.
  std::vector<table::Field> AllColumns() const;
  // The id by which version maps and remembered files know the field with that id.
  int FirstId(int id) const;

  table::TableDefinitionPtr table;
  table::TablePtr loaded;             // The same table with its history. Null in a worker's task.
  std::vector<table::Field> columns;  // as they will be after the commit, without `versions`
  std::vector<size_t> keys;           // positions in `columns`
  std::vector<FieldToReconcile> fields;

  // The version map's column. A mirror has none: its events beat whatever is stored, it keeps no
  // tombstones, and two upserts at a key's highest sequence are an error.
  std::optional<table::Field> versions;

  bool has_lists = false;
  std::optional<History> history;  // for type 2

  // Every key was deleted at the highest truncate or snapshot: before this batch, and in it if that
  // is higher still.
  std::string truncate_watermark;
  std::string new_truncate_watermark;
  bool is_snapshot = false;

  // A column that no event has listed holds its initial default, as in the source database.
  bool has_defaults = false;
  // The first id of each column that has been rewritten under another, by its present id.
  std::map<int, int> first_ids;
  // Set if every file must be rewritten: the table's next columns. The stored rows are then read as
  // `columns`, which have the next types and the present ids.
  std::optional<std::vector<table::Field>> rewritten;
};

// As in "id = 7, region = eu", of rows whose first columns are the key.
std::string DescribeKey(const Target& target, const DataChunk& rows, idx_t row);

}  // namespace tarn::cdc
