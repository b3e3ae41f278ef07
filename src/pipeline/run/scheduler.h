#pragma once

#include "pipeline/plan/graph.h"

namespace tarn::pipeline {

// One piece of work on one dataset.
struct DatasetTask {
  enum Kind : uint8_t { kBatch, kRefresh, kCompact, kExpire };

  bool is_maintenance() const { return kind == kCompact || kind == kExpire; }

  Kind kind;
  FlowId flow;  // Unless the task is a batch, the dataset's first flow.
};

// What the scheduler needs to know of a task that has ended.
struct TaskEnd {
  bool has_failed = false;
  bool has_committed = false;
  bool has_more = false;          // Whether the flow has another batch at once.
  std::optional<int64_t> due_ms;  // When the flow should run again even if nothing wakes it.
  int64_t elapsed_ms = 0;
};

// Decides which task of a pipeline runs next. It runs nothing itself, and has no clock or threads.
//
// A flow that is woken takes a numbered ticket, and the lowest ticket that can run goes first. So
// flows take turns, a batch each, and none starves. A table has one writer at a time. A flow waits
// for the tables above it in the graph: in a continuous run only for their earlier tickets, so that
// it sees one round of changes whole, and otherwise until they have finished. A flow that fails is
// parked, and blocks all that reads its table. Not thread-safe.
class Scheduler {
 public:
  // How the run was asked for. The sets hold positions in the graph.
  struct Options {
    bool is_continuous = false;
    int64_t first_wait_ms = 0;  // How long a flow is parked after one failure.
    std::set<size_t> chosen;    // The datasets to run.
    std::set<size_t> refreshed;
  };

  // Every flow of the chosen datasets starts out woken.
  Scheduler(std::vector<FlowSlot> slots, Options options);

  // Says that the flow may have new input.
  void Wake(FlowId flow);
  // Returns a task that can start now, if there is one, and takes it to have started.
  std::optional<DatasetTask> Next(int64_t now_ms);
  void Finish(const DatasetTask& task, const TaskEnd& end, int64_t now_ms);

  enum Phase : uint8_t { kIdle, kQueued, kRunning, kParked, kBlocked };
  // Returns the state of each flow.
  std::vector<Phase> States() const;
  // When the flow is next woken by the clock, as when it is parked.
  std::optional<int64_t> DueAt(FlowId flow) const { return flows_[flow].due_ms; }
  // The flows that read the table of `flow`.
  const std::vector<FlowId>& ReadersOf(FlowId flow) const {
    return datasets_[slots_[flow].position].readers;
  }
  // Whether no batch is running, and none could start.
  bool is_idle() const;
  bool NeedsRefresh(size_t position) const { return datasets_[position].needs_refresh; }

 private:
  using Ticket = uint64_t;
  static constexpr Ticket kNoTicket = UINT64_MAX;

  // The state of one flow.
  struct FlowEntry {
    Ticket queued = kNoTicket;
    Ticket running = kNoTicket;
    int failures = 0;  // In a row.
    bool has_more = false;
    std::optional<int64_t> due_ms;
  };

  // The state of one dataset.
  struct DatasetEntry {
    std::vector<FlowId> flows;
    std::vector<FlowId> readers;
    bool needs_refresh = false;
    bool has_writer = false;  // Whether a batch, a refresh or an expiry is running.
    int unmaintained_commits = 0;
    // Maintenance is a compaction followed by an expiry.
    DatasetTask::Kind maintenance = DatasetTask::kCompact;
    Ticket maintenance_queued = kNoTicket;
    bool is_maintaining = false;
  };

  // How a flow stands with the datasets above it.
  struct Upstream {
    bool is_blocked = false;    // Whether a flow there is parked.
    Ticket oldest = kNoTicket;  // The lowest ticket there that is queued or running.
  };

  std::vector<Upstream> FindUpstream() const;
  std::optional<std::pair<Ticket, DatasetTask>> NextOf(const DatasetEntry& dataset,
                                                       const std::vector<Upstream>& upstream) const;
  void QueueMaintenanceIfDue(DatasetEntry& dataset);

  const std::vector<FlowSlot> slots_;
  const Options options_;
  std::vector<FlowEntry> flows_;
  std::vector<DatasetEntry> datasets_;
  Ticket tickets_ = 0;
};

}  // namespace tarn::pipeline
