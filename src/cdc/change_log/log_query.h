#pragma once

#include "cdc/auto_cdc.h"
#include "cdc/events/events.h"

namespace tarn::cdc {

// Describes AUTO CDC's query on change logs: which of the logs' columns reach the target, and under
// what names. The clauses and the sources must outlive this object.
class LogQuery {
 public:
  // `names` are the names of the query's columns from position `first` on. `list` is the position
  // of the column that COLUMNS TO UPDATE names.
  LogQuery(const AutoCdcClauses& clauses, const Sources& sources,
           std::span<const std::string> names, size_t first, size_t list);

  // Tells each change log the target table's name, `columns` and `stored` flow state.
  void Begin(ClientContext& context, std::string target, std::vector<table::Field> columns,
             const State& stored) const;

  // Returns the names, in lower case, of the logs' columns that the target's `column` is made from.
  std::set<std::string> InputsOf(const std::string& column) const;
  // Returns the value of the target's `column` in source rows that are older than the column.
  table::Literal DefaultOf(table::Field column) const;

  // Whether COLUMNS TO UPDATE names the logs' own _columns list, unchanged.
  bool takes_logs_list() const { return takes_logs_list_; }
  // An event's _columns list names source columns, which the query may rename or combine. If
  // takes_logs_list(), maps each such name to the target columns that are computed from it.
  void TranslateLists(EventLayout& layout) const;

 private:
  using Output = files::ChangeLog::Replica::Output;

  const Output* Find(const std::string& name) const;

  const AutoCdcClauses& clauses_;
  const Sources& sources_;
  std::vector<Output> outputs_;
  bool takes_logs_list_ = false;
};

}  // namespace tarn::cdc
