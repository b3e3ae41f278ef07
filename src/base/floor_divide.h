#pragma once

#include <cstdint>

namespace tarn {

// Rounds down, where `/` rounds towards zero. `divisor` is positive.
constexpr int64_t FloorDivide(int64_t number, int64_t divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}

}  // namespace tarn
