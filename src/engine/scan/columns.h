#pragma once

#include <optional>
#include <vector>

#include "format/table/table.h"

// Separates the columns that users see from those that AUTO CDC and materialized views add.
namespace tarn::engine {

// The hidden column of an AUTO CDC target. It holds each row's version map, which records the
// sequence that wrote each field.
constexpr const char* kVersionsColumn = "_cdc";

// A table's columns, split into the visible columns and the hidden version map.
struct Columns {
  // The visible columns, then the version map if there is one.
  std::vector<table::Field> All() const;
  std::vector<table::Field> visible;  // The columns that * gives.
  std::optional<table::Field> versions;
};

// `schema` must be the table's current schema or an earlier one.
Columns SplitColumns(const table::Table& table, const table::Schema& schema);

// The columns that * gives under the table's current schema.
std::vector<table::Field> VisibleColumns(const table::Table& table);

// The version map among `fields`, if the table is currently an AUTO CDC target. Unlike
// SplitColumns, this function needs no history, so a worker can call it.
std::optional<table::Field> FindVersionMap(const table::TableDefinition& table,
                                           std::span<const table::Field> fields);

// The start of each private column's name.
constexpr const char* kPrivatePrefix = "__tarn_private_";

// The first `count` private columns. These are BIGINT columns that a materialized view keeps in its
// data files. They are not in the table's schema, so no query of any engine sees them.
std::vector<table::Field> PrivateColumns(const table::TableDefinition& table, size_t count);

// How many private columns the table declares.
size_t CountPrivateColumns(const table::TableDefinition& table);
bool IsPrivateColumn(const table::Field& field);

// The changes to the table's properties by which it comes to have `count` private columns.
table::PropertyChanges DeclarePrivateColumns(const table::TableDefinition& table, size_t count);

// The schema's columns, then any private columns. A compaction must copy all of them.
std::vector<table::Field> StoredColumns(const table::TableDefinition& table);

}  // namespace tarn::engine
