#include "pipeline/status/flow_board.h"

#include "base/text.h"
#include "base/time.h"

namespace tarn::pipeline {
namespace {

constexpr int64_t kRecentSeconds = 60;

}  // namespace

void FlowBoard::Show(const Graph& graph, const std::vector<FlowSlot>& slots,
                     const std::set<size_t>& chosen) {
  const std::scoped_lock lock(mutex_);
  auto before = std::exchange(by_name_, {});
  by_id_.clear();
  for (const FlowSlot& slot : slots) {
    const std::pair key = slot.key();
    Entry& entry = *by_id_.emplace_back(
        by_name_[key] = before.contains(key) ? before[key] : std::make_shared<Entry>());
    entry.is_shown = chosen.contains(slot.position);
    entry.started_ms.reset();
    FlowState& state = entry.state;
    state.flow = slot.name();
    state.table = slot.dataset->full_name;
    state.kind = slot.kind();
    state.inputs = slot.InputLabels();
    state.upstream.clear();
    if (slot.flow == nullptr) continue;
    for (const size_t input : slot.flow->upstream) state.upstream.push_back(graph[input].full_name);
  }
}

std::atomic<int64_t>& FlowBoard::RowsOf(FlowId flow) {
  const std::scoped_lock lock(mutex_);
  return by_id_[flow]->rows;
}

void FlowBoard::MarkBehind(FlowId flow, int64_t since_ms) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = *by_id_[flow];
  entry.behind_since_ms = entry.behind_since_ms.value_or(since_ms);
  if (entry.started_ms) entry.woken_ms = entry.woken_ms.value_or(since_ms);
}

void FlowBoard::BeginBatch(FlowId flow) {
  const std::scoped_lock lock(mutex_);
  by_id_[flow]->started_ms = NowMillis();
  by_id_[flow]->rows = 0;
}

void FlowBoard::SetOldestInput(FlowId flow, int64_t millis) {
  const std::scoped_lock lock(mutex_);
  by_id_[flow]->behind_since_ms = millis;
}

void FlowBoard::EndBatch(FlowId flow, bool is_behind) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = *by_id_[flow];
  if (!is_behind) entry.behind_since_ms = entry.woken_ms;
  entry.started_ms = entry.woken_ms = std::nullopt;
}

void FlowBoard::Add(FlowId flow, const FlowReport& report) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = *by_id_[flow];
  FlowState& state = entry.state;
  const int64_t now_ms = NowMillis();
  if (report.error) {
    ++state.errors;
    state.error = report.error;
    state.error_at_ms = now_ms;
  }
  if (report.outcome != FlowReport::Outcome::kDone) return;
  const int64_t rows = report.counts.at("rows");
  state.rows += rows;
  state.rejected += report.counts.at("rejected");
  state.batches += report.batches;
  state.success_at_ms = now_ms;
  state.refresh = report.refresh;
  const int64_t second = now_ms / 1000;
  if (entry.recent.empty() || entry.recent.back().first != second)
    entry.recent.emplace_back(second, 0);
  entry.recent.back().second += rows;
  while (entry.recent.front().first <= second - kRecentSeconds) entry.recent.pop_front();
}

void FlowBoard::SetCopyProgress(FlowId flow, int64_t rows, std::optional<int> percent) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = *by_id_[flow];
  if (!entry.copied_percent) entry.copy_started_ms = NowMillis();
  entry.rows = rows;
  entry.copied_percent = percent;
}

void FlowBoard::SetReplica(FlowId flow, ReplicaState replica) {
  const std::scoped_lock lock(mutex_);
  by_id_[flow]->state.replica = std::move(replica);
}

void FlowBoard::SetState(FlowId flow, FlowState::Phase phase, std::optional<int64_t> retry_at_ms) {
  const std::scoped_lock lock(mutex_);
  by_id_[flow]->state.phase = phase;
  by_id_[flow]->state.retry_at_ms = retry_at_ms;
}

std::vector<FlowState> FlowBoard::flows() const {
  const std::scoped_lock lock(mutex_);
  const int64_t now_ms = NowMillis();
  std::vector<FlowState> flows;
  for (const std::shared_ptr<Entry>& entry : by_id_) {
    if (!entry->is_shown) continue;
    FlowState& state = flows.emplace_back(entry->state);
    state.lag_ms = std::max<int64_t>(now_ms - entry->behind_since_ms.value_or(now_ms), 0);
    for (const auto& [second, rows] : entry->recent)
      state.rows_in_last_minute += second > now_ms / 1000 - kRecentSeconds ? rows : 0;
  }
  return flows;
}

Pipeline::Activity FlowBoard::activity() const {
  const std::scoped_lock lock(mutex_);
  const int64_t now_ms = NowMillis();
  Pipeline::Activity longest;
  for (const std::shared_ptr<Entry>& entry : by_id_) {
    if (!entry->started_ms) continue;
    // A copy goes on through many rounds.
    const int64_t elapsed_ms =
        now_ms - (entry->copied_percent ? entry->copy_started_ms : *entry->started_ms);
    if (longest.flow.empty() || elapsed_ms > longest.elapsed_ms)
      longest = {.flow = entry->state.flow,
                 .rows = entry->rows,
                 .elapsed_ms = elapsed_ms,
                 .copied_percent = entry->copied_percent};
  }
  return longest;
}

}  // namespace tarn::pipeline
