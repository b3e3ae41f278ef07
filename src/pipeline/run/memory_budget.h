#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace tarn::pipeline {

// Shares the memory limit among the tasks that run at once. Each task reserves what it is likely to
// need, and waits, in order of arrival, until that fits. A task that needs more than the limit runs
// alone, and spills. Thread-safe.
class MemoryBudget {
 public:
  explicit MemoryBudget(uint64_t limit_bytes)
      : limit_bytes_(limit_bytes), free_bytes_(limit_bytes) {}

  // A share of the budget, which is given back when the object is destroyed.
  class Reservation {
   public:
    // Waits until the bytes are free.
    Reservation(MemoryBudget& budget, uint64_t bytes);
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

   private:
    MemoryBudget& budget_;
    const uint64_t bytes_;
  };

  uint64_t limit_bytes() const { return limit_bytes_; }
  // What to reserve for a write whose input has this size.
  static uint64_t ForInput(uint64_t bytes) { return (uint64_t{64} << 20) + 4 * bytes; }

 private:
  const uint64_t limit_bytes_;
  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t free_bytes_;
  uint64_t arrived_ = 0;   // How many reservations have been asked for.
  uint64_t admitted_ = 0;  // How many have been granted.
};

}  // namespace tarn::pipeline
