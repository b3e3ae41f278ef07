#pragma once

#include <cstdint>

namespace tarn {

// Divides and rounds down, whereas `/` rounds towards zero. `divisor` must be positive.
constexpr int64_t FloorDivide(int64_t number, int64_t divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}

}  // namespace tarn
