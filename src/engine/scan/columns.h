#pragma once

#include <optional>
#include <vector>

#include "format/table/table.h"

// Separates the columns that users see from the hidden column that AUTO CDC adds.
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

}  // namespace tarn::engine
