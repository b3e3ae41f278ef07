#pragma once

#include "cdc/scd1/reconcile.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/types/chunks.h"
#include "format/table/table.h"

namespace tarn::cdc {

// The table that events are applied to, and the rules by which they are applied. A sink fills in
// the target when its query is bound, and all the threads of an apply then read it.
//
// Keys and sequences are held as ordered bytes (events/ordered_bytes.h).
struct Target {
  // An event is held as a row of `columns`, followed by these extra columns.
  enum Extra : uint8_t {
    kKey,
    kSequence,
    kIsDelete,
    // These two are the event's duck::Arrival, which breaks ties between equal sequences.
    kBatch,
    kRow,
    // Only with `has_lists`: the sorted ids of the columns that the event writes, four bytes each.
    kListed,
  };
  // The kBatch of a delete that the source did not send, but that a truncate or a snapshot implies.
  static constexpr uint64_t kImplied = UINT64_MAX;
  // The kBatch of an upsert that the source did not send, but that carries values from a row's old
  // key to its new key. See change_log/key_changes.h.
  static constexpr uint64_t kCarried = UINT64_MAX - 1;

  // The columns that make a target type 2.
  struct History {
    size_t start;                  // The position of __START_AT in `columns`.
    size_t end;                    // The position of __END_AT.
    std::vector<bool> is_tracked;  // For each column, whether a change to it starts a version.
    bool has_older_rules;          // As in State.
  };

  // Whether the event at `row` gives `field` a value. `events` must be flat.
  bool Writes(const DataChunk& events, idx_t row, const FieldToReconcile& field) const;
  // A worker sees only some of the table's files, and a rewrite reads them as types that they are
  // about to lose.
  bool uses_cache() const { return loaded && !rewritten; }
  // Whether an upsert may leave some field unchanged.
  bool has_optional_fields() const {
    return std::ranges::any_of(fields, &FieldToReconcile::is_optional);
  }
  size_t ColumnOf(Extra extra) const { return columns.size() + extra; }
  Types EventTypes() const;

  std::vector<table::Field> KeyFields() const;
  // Returns `columns`, followed by the version map's column if there is one.
  std::vector<table::Field> AllColumns() const;
  // Returns the id under which version maps and state files know the field that has `id`.
  int FirstId(int id) const;

  table::TableDefinitionPtr table;
  table::TablePtr loaded;             // The same table with its history. Null in a worker's task.
  std::vector<table::Field> columns;  // As they will be after the commit, without `versions`.
  std::vector<size_t> keys;           // The positions of the key columns in `columns`.
  std::vector<FieldToReconcile> fields;

  // The hidden column _cdc, which holds each row's version map (scd1/version_map.h). A mirror has
  // no such column, so its events beat whatever is stored, it keeps no tombstones, and two upserts
  // at a key's highest sequence are an error.
  std::optional<table::Field> versions;

  bool has_lists = false;          // Whether events list their columns, for COLUMNS TO UPDATE.
  std::optional<History> history;  // Set for type 2.

  // The truncate watermark is the sequence of the highest truncate or source snapshot. Every key
  // counts as deleted at that sequence, so older events are stale. This is the watermark before the
  // batch, and is empty if there is none.
  std::string truncate_watermark;
  // The watermark after the batch, if the batch raises it. Otherwise empty.
  std::string new_truncate_watermark;
  bool is_snapshot = false;  // Whether the events are the rows of one source snapshot.

  // About how many bytes of stored values an event may need. Apply sets this, to size its slices.
  idx_t fetched_row_bytes = 0;

  // Whether a column that no event has listed holds its initial default, as it does in the source
  // database, rather than null.
  bool has_defaults = false;
  // For each column that has been rewritten under a new id: its first id, by its present id.
  std::map<int, int> first_ids;
  // If every data file must be rewritten, the table's columns after the rewrite. The stored rows
  // are then read as `columns`, which have the new types but the present ids.
  std::optional<std::vector<table::Field>> rewritten;
};

// Returns a predicate that is true of every key within `bounds`, which has an entry for each key
// column.
table::Predicate KeysWithin(const Target& target, std::span<const table::ColumnStats> bounds);

// Describes a key for a message, as in "id = 7, region = eu". The first columns of `rows` must be
// the key columns.
std::string DescribeKey(const Target& target, const DataChunk& rows, idx_t row);

}  // namespace tarn::cdc
