#include "pipeline/replica/cut_planner.h"

#include <algorithm>

#include "base/time.h"

namespace tarn::pipeline {
namespace {

// A connector that has gone on for this long has sent every earlier event that it ever will. Others
// have been filtered out, or compacted away.
constexpr int64_t kSettleMs = kMillisPerMinute;

}  // namespace

bool CutPlanner::Add(const Marker& marker) {
  constexpr size_t kMaxTransactions = 200'000;
  constexpr int64_t kMaxEvents = int64_t{1} << 31;
  first_ms_ = first_ms_.value_or(marker.sent_ms);
  if (!transactions_.empty() && now_ms_ - marker.sent_ms > kSettleMs)
    transactions_.back().is_settled = true;
  if (transactions_.size() >= kMaxTransactions && marker.offset >= progress_.planned)
    return !(is_full_ = true);
  const auto [known, is_new] = positions_.try_emplace(marker.id, kOpen);
  if (!marker.is_end) return true;
  Transaction& ended = transactions_.emplace_back();
  ended = {.next = marker.offset + 1, .sent_ms = marker.sent_ms, .id = &known->first};
  if (known->second != kOpen) return true;
  known->second = transactions_.size() - 1;
  // An end without a beginning is a repeat, and an earlier cut has the transaction's events.
  if (is_new || marker.offset < progress_.planned) return true;
  for (const auto& [topic, count] : marker.events) {
    const int64_t events = std::clamp<int64_t>(count, 0, kMaxEvents);
    ended.shares.push_back({.topic = &*topics_.insert(topic).first,
                            .missing = events,
                            .is_seen = std::vector<bool>(events)});
  }
  return true;
}

bool CutPlanner::Add(const std::string& topic, int32_t partition, const Event& event) {
  if (event.id.empty()) return true;
  const auto known = positions_.find(event.id);
  // The event is a repeat, or its table has been stopped, or its transaction's records are gone.
  if (known == positions_.end() &&
      (event.sent_ms <= progress_.sent_ms || event.sent_ms < first_ms_))
    return true;
  const size_t position = known != positions_.end() ? known->second : kOpen;
  std::vector<std::pair<size_t, int64_t>>& steps = steps_[{topic, partition}];
  if (steps.empty() || steps.back().first < position) steps.emplace_back(position, event.offset);
  if (position == kOpen) return false;
  for (Transaction::Share& share : transactions_[position].shares) {
    if (*share.topic != topic || event.order < 1 || event.order > std::ssize(share.is_seen) ||
        share.is_seen[event.order - 1])
      continue;
    share.is_seen[event.order - 1] = true;
    --share.missing;
  }
  return true;
}

CutPlanner::Cut CutPlanner::Finish() const {
  Cut cut{.progress = progress_};
  size_t count = 0;
  for (const Transaction& transaction : transactions_) {
    const auto lacking = std::ranges::find_if(transaction.shares,
                                              [](const auto& share) { return share.missing > 0; });
    if (lacking != transaction.shares.end()) {
      if (now_ms_ - transaction.sent_ms > kSettleMs)
        cut.missing.emplace(*lacking->topic, *transaction.id);
      if (!transaction.is_settled) break;
    }
    ++count;
    cut.progress.next = cut.progress.planned = transaction.next;
    cut.progress.sent_ms = std::max(cut.progress.sent_ms, transaction.sent_ms);
  }
  cut.has_more = is_full_ && count == transactions_.size();
  for (const auto& [partition, steps] : steps_) {
    const auto later =
        std::ranges::lower_bound(steps, count, {}, &std::pair<size_t, int64_t>::first);
    if (later != steps.end()) cut.stops[partition] = later->second;
  }
  return cut;
}

std::optional<int64_t> CutPlanner::Cut::FindStop(const std::string& topic,
                                                 int32_t partition) const {
  const auto found = stops.find({topic, partition});
  return found != stops.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace tarn::pipeline
