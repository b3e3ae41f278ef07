#include "pipeline/run/poller.h"

#include "base/time.h"

namespace tarn::pipeline {

void Poller::AddNewSources() {
  sources_ = subscriptions_.All();
  due_ms_.resize(sources_.size());
}

bool Poller::StartNext(int64_t now_ms) {
  constexpr size_t kQuickPollsPerJob = 32;
  AddNewSources();
  std::vector<size_t> indexes;
  std::vector<Source*> due;
  size_t first_polls = 0;
  // The source that has waited longest comes first.
  const size_t first = std::ranges::min_element(due_ms_) - due_ms_.begin();
  for (size_t i = first; i < sources_.size() && due.size() < kQuickPollsPerJob; ++i) {
    if (due_ms_[i] > now_ms ||
        (i != first && !(sources_[first]->polls_quickly() && sources_[i]->polls_quickly())))
      continue;
    first_polls += std::exchange(due_ms_[i], kPolling) == 0 ? 1 : 0;
    indexes.push_back(i);
    due.push_back(sources_[i]);
  }
  if (due.empty()) return false;
  pool_.Start([this, indexes, due, first_polls](ClientContext& context) -> WorkerPool::Message {
    for (Source* source : due) source->Poll(context);
    return [this, indexes, first_polls] {
      polled_ += first_polls;
      for (const size_t i : indexes) due_ms_[i] = NowMillis() + interval_ms_;
    };
  });
  return true;
}

int64_t Poller::due_ms() const { return due_ms_.empty() ? 0 : std::ranges::min(due_ms_); }

bool Poller::has_polled_all() {
  if (!has_polled_all_) AddNewSources();
  return has_polled_all_ |= polled_ == sources_.size();
}

}  // namespace tarn::pipeline
