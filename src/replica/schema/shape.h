#pragma once

#include "replica/definition.h"
#include "replica/schema/table_state.h"

namespace tarn::replica {

// What a replica's table should look like: its source's columns, under its TABLE clause.
struct Shape {
  // `rules` may be null, and so may `state`, which is what the table was last committed with. Fails
  // if the rules do not fit the source's table.
  static Shape Of(const connector::SourceTable& source, const TableRules* rules,
                  const TableState* state);

  // Returns the table to create. It has no format or properties yet.
  table::NewTable Define(bool has_variants) const;

  std::vector<connector::Column> columns;  // With the types that TYPES gives.
  // The ids of the columns by which changes are applied. If there are none, the table is a bag of
  // rows, and changes are matched by all their values.
  std::vector<ColumnId> key;
  std::vector<ColumnId> primary_key;  // The ids of the columns that the table declares as its key.
  std::map<std::string, ColumnId> excluded;  // As in TableState.
  std::vector<table::NewTable::PartitionTerm> partitioning;
  bool keeps_history = false;
};

// Returns `type` with STRING in the place of each type that `is_replaced`, at any depth.
table::Type WithText(table::Type type, const std::function<bool(table::TypeId)>& is_replaced);
table::Type WithText(table::Type type, table::TypeId replaced);

}  // namespace tarn::replica
