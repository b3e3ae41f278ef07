#pragma once

#include "catalog/replica_record.h"
#include "pipeline/replica/topic_catalog.h"
#include "pipeline/run/batch.h"

namespace tarn::pipeline {

// One table of a replica of topics. It is a streaming table that one AUTO CDC flow fills from one
// topic, as if the pipeline had declared both. Not thread-safe.
class TopicTable {
 public:
  // What all the tables of a replica share.
  struct Shared {
    const replica::Definition& definition;
    const std::shared_ptr<const Script> script;
    Sources& sources;
    FlowId flow = 0;
  };

  // The table's key is that of its rows in the lake, if it has any and `keeps_key` is set. Fails if
  // the topic cannot be replicated into that table.
  TopicTable(ClientContext& context, const Shared& shared, const catalog::TableName& name,
             const TableTopic& source, const replica::TableRules* rules, bool keeps_key);
  TopicTable(const TopicTable&) = delete;
  TopicTable& operator=(const TopicTable&) = delete;

  // Applies the topic's events before `stops`, and adds the batches to `report`.
  void Advance(ClientContext& context, const TopicInput::Assignment& assignment,
               FlowReport& report);
  // As Advance, but replaces the table with one that is made from all that the topic has. Unless
  // that `is_forced`, it fails if the table has rows that the topic might not give again.
  void Refresh(ClientContext& context, const TopicInput::Assignment& assignment, bool is_forced,
               FlowReport& report);
  // Runs the flow on no rows. The session is left seeing the table that the flow would create.
  void DryRun(ClientContext& context, const TopicInput::Assignment& assignment);

  // Whether Advance has anything to do, apart from reading events.
  bool is_due() const;
  // The offset from which each partition is unread. Empty until the first Advance.
  const std::vector<int64_t>& next() const { return next_; }

 private:
  void Assign(TopicInput::Assignment assignment);
  void RunBatches(ClientContext& context, const std::string& topic_id, FlowReport& report);

  Sources& sources_;
  Graph graph_;
  FlowSlot slot_;
  FlowInputs inputs_;
  const bool accepts_late_start_;  // Whether the user has said that the first events may be gone.
  std::optional<std::vector<std::string>> key_columns_;
  bool is_prepared_ = false;
  int64_t due_ms_ = 0;
  std::vector<int64_t> next_;
};

}  // namespace tarn::pipeline
