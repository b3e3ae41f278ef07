#pragma once

#include <optional>
#include <vector>

#include "format/table/table.h"

namespace tarn::engine {

// Holds each row's version map in a table that AUTO CDC keeps.
constexpr const char* kVersionsColumn = "_cdc";

struct Columns {
  std::vector<table::Field> All() const;
  std::vector<table::Field> visible;  // what * gives
  std::optional<table::Field> versions;
};

// `schema` is one of the table's own.
Columns SplitColumns(const table::Table& table, const table::Schema& schema);

// The columns that * gives under the table's current schema.
std::vector<table::Field> VisibleColumns(const table::Table& table);

// The version map among `fields`, if AUTO CDC keeps the table now. Unlike SplitColumns, this needs
// no history, and so a worker can call it.
std::optional<table::Field> FindVersionMap(const table::TableDefinition& table,
                                           std::span<const table::Field> fields);

}  // namespace tarn::engine
