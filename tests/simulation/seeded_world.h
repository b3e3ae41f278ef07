#pragma once

#include <cstdint>
#include <mutex>

#include "simulation/dice.h"

namespace tarn::test {

// Replaces the process's clock and its source of random bytes for as long as the object lives. A
// run could not repeat otherwise: random file names decide the order in which files are removed,
// and commit times decide which versions expire.
class SeededWorld {
 public:
  explicit SeededWorld(Dice dice);
  SeededWorld(const SeededWorld&) = delete;
  SeededWorld& operator=(const SeededWorld&) = delete;
  ~SeededWorld();

  // Lets a few milliseconds pass, or none.
  void Tick();
  void Pass(int64_t millis);
  int64_t NowMillis();
  void Fill(unsigned char* bytes, size_t count);

 private:
  std::mutex mutex_;
  Dice dice_;
  int64_t now_ms_ = 1'800'000'000'000;
};

}  // namespace tarn::test
