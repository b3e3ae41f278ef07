#pragma once

#include "cdc/auto_cdc.h"
#include "cdc/change_log/log_query.h"
#include "cdc/events/events.h"
#include "cdc/state/state.h"

namespace tarn::cdc {

// Collects a flow's events, having worked out the target's new schema from the source's columns.
class FlowSink final : public EventSink {
 public:
  FlowSink(ClientContext& context, const Flow& flow, const EventSource& source, TargetTable& table,
           const State& stored)
      : EventSink(context),
        flow_(flow),
        source_(source),
        table_(table),
        existing_(table.table()),
        origin_(source.origin()),
        stored_(stored) {}

  // The query that is to be drained into it.
  QueryNodePtr Query() const;
  const table::Schema& schema() const { return schema_; }
  // As it is to be after the commit, but for what the apply itself adds.
  State state() const;
  // The change logs whose events it takes. A snapshot takes only rows.
  std::span<const std::shared_ptr<files::ChangeLog>> logs() const;
  // Null unless the events are a log's that come from a table.
  const StoredLog* stored_log() const { return layout().stored_log.get(); }
  // Whether the sequence is a position in a log.
  bool is_by_position() const;
  // Only if there are logs.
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
  void PlanLists(const std::vector<std::string>& source_names, Target& target, EventLayout& layout);
  void CheckAgainstState(const Target& target, const LogicalType& sequence_type);

  const Flow& flow_;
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
