#pragma once

#include "cdc/state/state.h"
#include "connector/log.h"

namespace tarn::replica {

using connector::ColumnId;

// What a replica commits with a table's rows, as a part of the table's flow state.
// docs/internals/on-disk-layout.md specifies its JSON.
struct TableState {
  // Returns nothing if no replica has given the table rows.
  static std::optional<TableState> From(const cdc::State& state);
  void SaveTo(cdc::State& state) const;

  bool operator==(const TableState&) const = default;

  std::string replica_id;
  int epoch = 0;
  // Counts the logs that the table has followed, for the sequences of type 2. Unlike `epoch`, it
  // goes on rising if the replica is dropped and made again.
  int history_epoch = 0;
  connector::Position position = 0;  // The table has every transaction before this position.
  std::string copy_id;               // The copy that the rows come from.

  uint64_t source_id = 0;
  std::string source_name;
  std::string details;                // As connector::Comparison gives them.
  std::map<ColumnId, int> field_ids;  // By the id of the source's column.
  ColumnId last_column_id = 0;        // The highest id that a column of the source has had.
  std::vector<ColumnId> key;  // The ids of the source's columns by which changes are applied.
  // The ids of the columns that COLUMNS leaves out, by the lower-case name under which it does.
  std::map<std::string, ColumnId> excluded;
};

}  // namespace tarn::replica
