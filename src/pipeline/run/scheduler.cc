#include "pipeline/run/scheduler.h"

#include "base/time.h"

namespace tarn::pipeline {

Scheduler::Scheduler(std::vector<FlowSlot> slots, Options options)
    : slots_(std::move(slots)),
      options_(std::move(options)),
      flows_(slots_.size()),
      datasets_(slots_.back().position + 1) {
  for (FlowId id = 0; id < slots_.size(); ++id) {
    const FlowSlot& slot = slots_[id];
    datasets_[slot.position].flows.push_back(id);
    datasets_[slot.position].needs_refresh = options_.refreshed.contains(slot.position);
    if (slot.flow != nullptr) {
      for (const size_t input : slot.flow->upstream) datasets_[input].readers.push_back(id);
    }
    Wake(id);
  }
}

void Scheduler::Wake(FlowId flow) {
  const size_t position = slots_[flow].position;
  FlowEntry& entry =
      flows_[datasets_[position].needs_refresh ? datasets_[position].flows[0] : flow];
  if (!options_.chosen.contains(position) || (entry.failures > 0 && !options_.is_continuous))
    return;
  if (entry.queued == kNoTicket) entry.queued = tickets_++;
  entry.due_ms.reset();
}

std::vector<Scheduler::Upstream> Scheduler::FindUpstream() const {
  std::vector<Upstream> above(slots_.size());
  std::vector<Upstream> at_or_above(datasets_.size());
  const auto add = [](Upstream& to, const Upstream& more) {
    to = {.is_blocked = to.is_blocked || more.is_blocked,
          .oldest = std::min(to.oldest, more.oldest)};
  };
  for (size_t position = 0; position < datasets_.size(); ++position) {
    const DatasetEntry& dataset = datasets_[position];
    for (const FlowId id : dataset.flows) {
      if (slots_[id].flow == nullptr) continue;
      // A full refresh runs all the table's flows, under the ticket of the first.
      for (const size_t input : slots_[id].flow->upstream) {
        add(above[id], at_or_above[input]);
        if (dataset.needs_refresh) add(above[dataset.flows[0]], at_or_above[input]);
      }
    }
    if (!options_.chosen.contains(position)) continue;
    Upstream& here = at_or_above[position];
    for (const FlowId id : dataset.flows) {
      const FlowEntry& flow = flows_[id];
      add(here, above[id]);
      add(here, {.is_blocked = flow.failures > 0, .oldest = std::min(flow.queued, flow.running)});
    }
    if (!options_.is_continuous)
      add(here, {.oldest = dataset.is_maintaining ? 0 : dataset.maintenance_queued});
  }
  return above;
}

// Returns the dataset's task with the lowest ticket that can start.
std::optional<std::pair<Scheduler::Ticket, DatasetTask>> Scheduler::NextOf(
    const DatasetEntry& dataset, const std::vector<Upstream>& upstream) const {
  // Only a continuous run compacts beside its batches, so other runs always make the same versions.
  const bool is_free = !dataset.has_writer && (options_.is_continuous || !dataset.is_maintaining);
  const bool runs_beside = options_.is_continuous && dataset.maintenance == DatasetTask::kCompact;
  std::optional<std::pair<Ticket, DatasetTask>> next;
  if (dataset.maintenance_queued != kNoTicket && (is_free || runs_beside)) {
    next = {dataset.maintenance_queued, {dataset.maintenance, dataset.flows[0]}};
    if (!options_.is_continuous) return next;
  }
  if (!is_free) return next;
  for (const FlowId id : dataset.flows) {
    const Ticket ticket = flows_[id].queued;
    if (ticket == kNoTicket || upstream[id].is_blocked) continue;
    const bool is_held = upstream[id].oldest < (options_.is_continuous ? ticket : kNoTicket);
    if (!is_held && (!next || ticket < next->first))
      next = {ticket, {dataset.needs_refresh ? DatasetTask::kRefresh : DatasetTask::kBatch, id}};
    // In a single run, a table's flows finish in the order in which they were declared.
    if (!options_.is_continuous) break;
  }
  return next;
}

std::optional<DatasetTask> Scheduler::Next(int64_t now_ms) {
  for (FlowId id = 0; id < flows_.size(); ++id) {
    if (flows_[id].due_ms.value_or(INT64_MAX) <= now_ms) Wake(id);
  }
  const std::vector<Upstream> upstream = FindUpstream();
  std::optional<std::pair<Ticket, DatasetTask>> next;
  for (const DatasetEntry& dataset : datasets_) {
    const auto candidate = NextOf(dataset, upstream);
    if (candidate && (!next || candidate->first < next->first)) next = candidate;
  }
  if (!next) return std::nullopt;
  const DatasetTask task = next->second;
  DatasetEntry& dataset = datasets_[slots_[task.flow].position];
  dataset.has_writer |= task.kind != DatasetTask::kCompact;
  if (task.is_maintenance()) {
    dataset.is_maintaining = true;
    dataset.maintenance_queued = kNoTicket;
    if (task.kind == DatasetTask::kCompact) dataset.unmaintained_commits = 0;
  } else {
    flows_[task.flow].running = std::exchange(flows_[task.flow].queued, kNoTicket);
    flows_[task.flow].due_ms.reset();
  }
  return task;
}

// During a backlog, maintenance runs only every few batches.
void Scheduler::QueueMaintenanceIfDue(DatasetEntry& dataset) {
  constexpr int kBatchesPerMaintenance = 8;
  if (dataset.is_maintaining || dataset.maintenance_queued != kNoTicket) return;
  const bool is_behind =
      std::ranges::any_of(dataset.flows, [&](FlowId id) { return flows_[id].has_more; });
  if (dataset.unmaintained_commits >= (is_behind ? kBatchesPerMaintenance : 1))
    dataset.maintenance_queued = tickets_++;
}

void Scheduler::Finish(const DatasetTask& task, const TaskEnd& end, int64_t now_ms) {
  DatasetEntry& dataset = datasets_[slots_[task.flow].position];
  dataset.has_writer &= task.kind == DatasetTask::kCompact;
  if (task.is_maintenance()) {
    dataset.is_maintaining = false;
    const bool has_compacted = task.kind == DatasetTask::kCompact;
    dataset.maintenance = has_compacted ? DatasetTask::kExpire : DatasetTask::kCompact;
    if (has_compacted) dataset.maintenance_queued = tickets_++;
    return QueueMaintenanceIfDue(dataset);
  }
  FlowEntry& flow = flows_[task.flow];
  flow.running = kNoTicket;
  flow.failures = end.has_failed ? flow.failures + 1 : 0;
  flow.has_more = end.has_more && !end.has_failed;
  flow.due_ms = options_.is_continuous ? end.due_ms : std::nullopt;
  if (end.has_committed) {
    ++dataset.unmaintained_commits;
    for (const FlowId reader : dataset.readers) Wake(reader);
  }
  if (task.kind == DatasetTask::kRefresh && (end.has_committed || !end.has_failed)) {
    dataset.needs_refresh = false;
    for (const FlowId id : dataset.flows) Wake(id);
  }
  QueueMaintenanceIfDue(dataset);
  if (flow.has_more) Wake(task.flow);
  if (!end.has_failed || !options_.is_continuous) return;
  // An attempt that is costly waits longer, so that it takes a small share of the machine.
  constexpr int kWaitPerAttempt = 4;
  flow.due_ms =
      now_ms + std::max(std::min(options_.first_wait_ms << std::min(flow.failures - 1, 16),
                                 kMillisPerMinute),
                        kWaitPerAttempt * end.elapsed_ms);
}

bool Scheduler::is_idle() const {
  return std::ranges::none_of(States(),
                              [](Phase phase) { return phase == kQueued || phase == kRunning; });
}

std::vector<Scheduler::Phase> Scheduler::States() const {
  const std::vector<Upstream> upstream = FindUpstream();
  std::vector<Phase> states;
  for (FlowId id = 0; id < flows_.size(); ++id) {
    const DatasetEntry& dataset = datasets_[slots_[id].position];
    const FlowId leader = dataset.needs_refresh ? dataset.flows[0] : id;
    const FlowEntry& flow = flows_[leader];
    states.push_back(flow.failures > 0             ? (leader == id ? kParked : kBlocked)
                     : flow.running != kNoTicket   ? kRunning
                     : upstream[leader].is_blocked ? kBlocked
                     : flow.queued != kNoTicket    ? kQueued
                                                   : kIdle);
  }
  return states;
}

}  // namespace tarn::pipeline
