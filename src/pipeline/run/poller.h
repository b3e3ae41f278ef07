#pragma once

#include "pipeline/run/worker_pool.h"
#include "pipeline/sources/subscriptions.h"

namespace tarn::pipeline {

// Has workers poll each source at an interval. A slow source delays only its own next poll. Use it
// from the thread that owns the pool.
class Poller {
 public:
  // `subscriptions` and `pool` must outlive this object.
  Poller(const Subscriptions& subscriptions, WorkerPool& pool, int64_t interval_ms)
      : subscriptions_(subscriptions), pool_(pool), interval_ms_(interval_ms) {}

  // Starts one job for sources that are due. Returns false if there are none.
  bool StartNext(int64_t now_ms);
  // When the next source is due.
  int64_t due_ms() const;
  // Whether every source has been polled once.
  bool has_polled_all();

 private:
  static constexpr int64_t kPolling = INT64_MAX;

  void AddNewSources();

  const Subscriptions& subscriptions_;
  WorkerPool& pool_;
  const int64_t interval_ms_;
  std::vector<Source*> sources_;
  std::vector<int64_t> due_ms_;  // For each source. Zero before its first poll.
  size_t polled_ = 0;            // How many sources have been polled.
  bool has_polled_all_ = false;
};

}  // namespace tarn::pipeline
