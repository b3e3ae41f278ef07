#pragma once

#include "cdc/auto_cdc.h"
#include "cdc/change_log/log_query.h"
#include "cdc/events/events.h"
#include "cdc/state/state.h"

namespace tarn::cdc {

// Collects AUTO CDC's events. When the query is bound, the sink works out the target's new schema
// from the source's columns, and checks the clauses against the table's stored state. The
// constructor's arguments must outlive the sink.
class AutoCdcSink final : public EventSink {
 public:
  AutoCdcSink(ClientContext& context, const AutoCdcClauses& clauses, const EventSource& source,
              TargetTable& table, const State& stored)
      : EventSink(context),
        clauses_(clauses),
        source_(source),
        table_(table),
        existing_(table.table()),
        origin_(source.origin()),
        stored_(stored) {}

  // Returns the query to drain into this sink.
  QueryNodePtr Query() const;
  // The table's schema after the commit, including _cdc.
  const table::Schema& schema() const { return schema_; }
  // The flow state after the commit, except for what the apply itself adds.
  State state() const;
  // The change logs from which the events come. Empty for FROM SNAPSHOT, which takes only rows.
  std::span<const std::shared_ptr<files::ChangeLog>> logs() const;
  // Null unless the events are a change log's, and are read from a table.
  const StoredLog* stored_log() const { return layout().stored_log.get(); }
  // Whether the sequence is a files::LogPosition.
  bool uses_log_positions() const;
  // Call this only if logs() is not empty.
  const LogQuery& log_query() const { return log_query_.value(); }

 private:
  void Plan(const std::vector<std::string>& names, Types& types, Target& target,
            EventLayout& layout) override;
  std::vector<std::string> FindSourceColumns(const std::vector<std::string>& names,
                                             EventLayout& layout) const;
  void CheckNames(const std::vector<std::string>& source_names) const;
  std::vector<table::Field> DataColumns() const;
  std::vector<table::Field> ExpectedColumns() const;
  void PlanSequence(LogicalType& type, EventLayout& layout);
  void BeginLogs(const std::vector<std::string>& source_names);
  void PlanFields(const std::map<std::string, size_t>& incoming_at, Target& target,
                  EventLayout& layout);
  std::vector<size_t> FindKeys(const std::vector<table::Field>& columns) const;
  std::array<std::string, 2> HistoryNames() const;
  void PlanTable(const std::vector<table::Field>& incoming, Target& target);
  void PlanHistory(const LogicalType& sequence_type, Target& target, EventLayout& layout);
  void NoteRules(Target& target);
  void PlanLists(const std::vector<std::string>& source_names, Target& target, EventLayout& layout);
  void CheckAgainstState(const Target& target, const LogicalType& sequence_type);

  const AutoCdcClauses& clauses_;
  const EventSource& source_;
  TargetTable& table_;
  const table::TablePtr existing_;  // Null if this apply creates the table.
  const std::optional<std::pair<std::string, std::string>> origin_;
  const State& stored_;
  LogicalType sequence_type_;
  std::optional<LogQuery> log_query_;
  table::Schema schema_;
  State state_;
};

}  // namespace tarn::cdc
