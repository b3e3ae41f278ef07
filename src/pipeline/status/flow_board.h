#pragma once

#include <deque>
#include <mutex>

#include "pipeline/plan/graph.h"
#include "tarn/pipeline.h"

namespace tarn::pipeline {

// What each flow of a running pipeline is doing, for other threads to watch. A flow's counts last
// through reloads and from run to run. Thread-safe.
class FlowBoard {
 public:
  // Makes the board show these flows, whose positions are their ids. No batch may be running.
  void Show(const Graph& graph, const std::vector<FlowSlot>& slots, const std::set<size_t>& chosen);

  // Returns the counter of the rows that the flow's running batch has read.
  std::atomic<int64_t>& RowsOf(FlowId flow);

  // Says that the flow may have had unread input since `since_ms`.
  void MarkBehind(FlowId flow, int64_t since_ms);
  void BeginBatch(FlowId flow);
  // Gives the time of the oldest input in the running batch.
  void SetOldestInput(FlowId flow, int64_t millis);
  // `is_behind` says that the flow has input left from before the batch began.
  void EndBatch(FlowId flow, bool is_behind);
  // Counts a batch, or a failed attempt.
  void Add(FlowId flow, const FlowReport& report);
  // For a replica. `percent` is set while it is copying tables.
  void SetCopyProgress(FlowId flow, int64_t rows, std::optional<int> percent);
  void SetReplica(FlowId flow, ReplicaState replica);
  void SetState(FlowId flow, FlowState::Phase phase, std::optional<int64_t> retry_at_ms);

  std::vector<FlowState> flows() const;
  Pipeline::Activity activity() const;

 private:
  // One flow.
  struct Entry {
    FlowState state;
    bool is_shown = false;
    std::atomic<int64_t> rows = 0;
    std::optional<int64_t> started_ms;  // Set while a batch is running.
    std::optional<int> copied_percent;
    int64_t copy_started_ms = 0;
    std::optional<int64_t> behind_since_ms;
    std::optional<int64_t> woken_ms;  // When the flow was first woken during the running batch.
    std::deque<std::pair<int64_t, int64_t>> recent;  // The rows in each recent second that had any.
  };

  mutable std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<Entry>>
      by_name_;  // By table and flow.
  std::vector<std::shared_ptr<Entry>> by_id_;
};

}  // namespace tarn::pipeline
