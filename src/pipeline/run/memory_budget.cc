#include "pipeline/run/memory_budget.h"

#include <algorithm>

namespace tarn::pipeline {

MemoryBudget::Reservation::Reservation(MemoryBudget& budget, uint64_t bytes)
    : budget_(budget), bytes_(std::min(bytes, budget.limit_bytes_)) {
  std::unique_lock lock(budget_.mutex_);
  const uint64_t place = budget_.arrived_++;
  budget_.changed_.wait(
      lock, [&] { return budget_.admitted_ == place && budget_.free_bytes_ >= bytes_; });
  ++budget_.admitted_;
  budget_.free_bytes_ -= bytes_;
  budget_.changed_.notify_all();
}

MemoryBudget::Reservation::~Reservation() {
  const std::scoped_lock lock(budget_.mutex_);
  budget_.free_bytes_ += bytes_;
  budget_.changed_.notify_all();
}

}  // namespace tarn::pipeline
