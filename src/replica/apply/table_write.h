#pragma once

#include "cdc/counts.h"
#include "format/table/uncommitted_table.h"
#include "replica/schema/mapping.h"

namespace tarn::replica {

// What one round does to one table. It may take several steps, each of which sees the rows of those
// before it, and they become one commit. Destroying the object first removes the files that it
// wrote. Not thread-safe.
class TableWrite {
 public:
  // `stored` is the table's flow state. `mapping` must outlive the object.
  TableWrite(ClientContext& context, table::TablePtr table, cdc::State stored,
             const Mapping& mapping);

  // The table after the steps so far.
  const table::TablePtr& table();
  void AddStep(table::Change step);
  // Adds a step that removes every row.
  void Clear();

  const table::Table& base() const { return *base_; }
  // Whether a commit would change the table's rows, its schema or its event log.
  bool has_effect() const { return has_rows_ || mapping.schema != base_->schema() || has_history_; }
  void MarkHistoryChanged() { has_history_ = true; }
  // Commits the steps with the mapping's schema, and with `state`.
  table::Version Commit(const char* operation);

  ClientContext& context;
  const Mapping& mapping;
  table::PendingFiles pending;
  cdc::State state;
  cdc::Counts counts;

 private:
  table::Change Combine(std::vector<std::string>& unused);

  const table::TablePtr base_;
  table::TablePtr table_;
  std::optional<table::Change> last_step_;  // Not yet part of `table_`.
  bool has_rows_ = false;
  bool has_history_ = false;
};

// Sets `out` to `rows`, which have the mapping's columns, with nulls for the other `types`.
void SpreadRows(const Mapping& mapping, const DataChunk& rows, const Types& types, DataChunk& out);

}  // namespace tarn::replica
