#pragma once

#include "cdc/auto_cdc.h"
#include "cdc/events/events.h"

namespace tarn::cdc {

// A flow's query on change logs: which of the logs' columns reach the target, and under what names.
class LogQuery {
 public:
  // `names` are those of the query's columns from position `first` on, and `list` is the position
  // of the one that COLUMNS TO UPDATE names.
  LogQuery(const Flow& flow, const Sources& sources, std::span<const std::string> names,
           size_t first, size_t list);

  // Tells the logs of the target, which has `columns` and the state `stored`.
  void Begin(ClientContext& context, std::string target, std::vector<table::Field> columns,
             const State& stored) const;

  // The logs' columns that one of the target's is made from, in lower case.
  std::set<std::string> InputsOf(const std::string& column) const;
  // What the source's rows hold in a column of the target if they are older than the column.
  table::Literal DefaultOf(table::Field column) const;

  // Whether COLUMNS TO UPDATE is the logs' _columns, as they gave it.
  bool takes_logs_list() const { return takes_logs_list_; }
  // If it is, makes each name in it stand for the columns that the query makes from that one.
  void TranslateLists(EventLayout& layout) const;

 private:
  using Output = files::ChangeLog::Replica::Output;

  const Output* Find(const std::string& name) const;

  const Flow& flow_;
  const Sources& sources_;
  std::vector<Output> outputs_;
  bool takes_logs_list_ = false;
};

}  // namespace tarn::cdc
