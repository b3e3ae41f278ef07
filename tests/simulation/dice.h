#pragma once

#include <cstdint>
#include <iterator>
#include <random>

namespace tarn::test {

// A seeded source of random choices. It avoids the standard distributions, which differ between
// libraries, because a seed must give the same run everywhere.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int Below(size_t count) { return static_cast<int>(engine_() % count); }
  bool OneIn(size_t count) { return Below(count) == 0; }
  // An independent generator, for code that makes a varying number of choices and so would shift
  // every later choice of this generator.
  Dice Fork() { return Dice(engine_()); }

  template <typename Range>
  auto Pick(const Range& range) {
    return *std::next(std::begin(range), Below(std::size(range)));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace tarn::test
