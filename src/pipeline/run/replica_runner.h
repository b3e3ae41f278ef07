#pragma once

#include "pipeline/run/tasks.h"
#include "replica/run/replicator.h"

namespace tarn::pipeline {

// Runs a replica's rounds as the batches of its flow. TakeChangedTables may overlap a round, and
// the other methods may not.
class ReplicaRunner {
 public:
  // The services and the slot's graph must outlive this object.
  ReplicaRunner(const RunServices& services, FlowId id, const FlowSlot& slot);

  replica::Replicator& replicator() { return *replicator_; }

  // Runs one round, and returns it as a batch. Adds the errors of single tables to `result`.
  BatchResult RunRound(ClientContext& context, TaskResult& result);

  // Returns the tables that rounds have committed to, since the last call for this kind of
  // maintenance.
  std::vector<Dataset> TakeChangedTables(DatasetTask::Kind maintenance);

 private:
  const RunServices services_;
  const FlowId id_;
  const FlowSlot slot_;
  const int64_t interval_ms_;
  const std::unique_ptr<replica::Replicator> replicator_;
  std::optional<int64_t> as_of_ms_;
  // When the rounds began that have committed nothing so far, as during a copy.
  std::optional<int64_t> busy_since_ms_;
  std::optional<Error> last_stop_;
  std::mutex mutex_;
  std::map<DatasetTask::Kind, std::set<catalog::TableName>> changed_;
};

}  // namespace tarn::pipeline
