#pragma once

#include "engine/files/change_log.h"

namespace tarn::cdc {

// Traces each output column of a query back to the change logs' columns that it is made from. An
// event's _columns list has the log's names, but a query may rename those columns or compute from
// them.
class ColumnLineage {
 public:
  // Where one column of the query comes from.
  struct Column {
    std::set<std::string> inputs;  // The logs' columns, including hidden ones, in lower case.
    bool is_copy = false;          // Whether the column is its one input, unchanged.
    // For a copy, the log from which all its rows come. Null if the column has passed through a
    // UNION or a CTE, where other rows or other readers may share its path.
    const files::ChangeLog* log = nullptr;
  };

  ColumnLineage() = default;
  // `plan` is the bound query, before it is optimized.
  explicit ColumnLineage(const dd::LogicalOperator& plan);

  // The lineage of the query's column at `position`. The query must be a plain SELECT.
  const Column& At(size_t position) const { return outputs_.at(position); }

  // False if the query's conditions leave out every event of `log` that has this _table.
  bool Takes(ClientContext& context, const files::ChangeLog& log, const std::string& table) const;

 private:
  using Binding = std::pair<idx_t, idx_t>;  // DuckDB's table index and column index.

  void Trace(const dd::LogicalOperator& plan);
  void TraceScan(const dd::LogicalOperator& plan);
  void TraceUnion(const dd::LogicalOperator& plan);
  void NoteCondition(const dd::Expression& condition);
  Column Of(const dd::ColumnBinding& binding) const;
  Column Of(const dd::Expression& expr) const;
  std::vector<Column> OutputsOf(dd::LogicalOperator& plan) const;

  std::map<Binding, Column> columns_;
  std::map<idx_t, std::vector<Column>> ctes_;
  std::vector<Column> outputs_;
  // The query's conditions that use nothing but one log's _table, each with that log.
  std::vector<std::pair<const files::ChangeLog*, BoundExpr>> conditions_;
};

}  // namespace tarn::cdc
