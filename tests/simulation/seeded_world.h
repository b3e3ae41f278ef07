#pragma once

#include <cstdint>
#include <mutex>

#include "simulation/dice.h"

namespace tarn::test {

// While one lives, it is the clock and the source of random bytes. The names of files settle the
// order in which they are removed, and the times of versions which of them expire.
class SeededWorld {
 public:
  explicit SeededWorld(Dice dice);
  SeededWorld(const SeededWorld&) = delete;
  SeededWorld& operator=(const SeededWorld&) = delete;
  ~SeededWorld();

  // Lets a few milliseconds pass, or none.
  void Tick();
  int64_t NowMillis();
  void Fill(unsigned char* bytes, size_t count);

 private:
  std::mutex mutex_;
  Dice dice_;
  int64_t now_ms_ = 1'800'000'000'000;
};

}  // namespace tarn::test
