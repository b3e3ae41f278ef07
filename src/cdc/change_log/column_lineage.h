#pragma once

#include "engine/files/change_log.h"

namespace tarn::cdc {

// What a query does with the columns of its change logs. An event's _columns has the log's names,
// which a query may rename or compute from.
class Lineage {
 public:
  struct Column {
    std::set<std::string> inputs;  // the logs' columns, hidden ones too, in lower case
    bool is_copy = false;          // of its one input
    // Set for a copy whose every row comes from this log, by a way that no other rows share.
    const files::ChangeLog* log = nullptr;
  };

  Lineage() = default;
  // `plan` is the query as it was bound.
  explicit Lineage(const dd::LogicalOperator& plan);

  // Of the query's column at that position. The query must be a plain SELECT.
  const Column& At(size_t position) const { return outputs_.at(position); }

  // False if the query's conditions leave out every event of `log` that has this _table.
  bool Takes(ClientContext& context, const files::ChangeLog& log, const std::string& table) const;

 private:
  using Binding = std::pair<idx_t, idx_t>;  // a table's index in the plan, and a column's in that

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
  // The conditions that use nothing but a log's _table.
  std::vector<std::pair<const files::ChangeLog*, BoundExpr>> conditions_;
};

}  // namespace tarn::cdc
