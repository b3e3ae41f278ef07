#pragma once

#include "bridge/chunks.h"
#include "bridge/duckdb.h"
#include "cdc/reconcile.h"
#include "table/table.h"

namespace tarn::cdc {

// The table that events are applied to, and the rules for it.
struct Target {
  // Events are held as rows of `columns` followed by these.
  enum Extra : uint8_t { kKey, kSequence, kIsDelete, kBatch, kRow };
  size_t ColumnOf(Extra extra) const { return columns.size() + extra; }
  Types EventTypes() const;

  std::vector<table::Field> KeyFields() const;

  table::TablePtr table;
  std::vector<table::Field> columns;  // as they will be after the commit, without `versions`
  std::vector<size_t> keys;           // positions in `columns`
  std::vector<FieldToReconcile> fields;

  // The version map's column. A mirror has none: its events beat whatever is stored, it keeps no
  // tombstones, and two upserts at a key's highest sequence are an error.
  std::optional<table::Field> versions;
};

// As in "id = 7, region = eu", of rows whose first columns are the key.
std::string DescribeKey(const Target& target, const DataChunk& rows, idx_t row);

}  // namespace tarn::cdc
