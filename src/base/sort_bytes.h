#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace tarn {

// Returns the indexes of `strings` in the order of the strings' bytes. Equal strings come in any
// order. This radix sort is several times as fast as comparing the strings.
std::vector<uint32_t> SortedOrder(std::span<const std::string_view> strings);

// Returns up to eight bytes of `bytes` from `offset`, padded with zeros, as a big-endian number.
inline uint64_t BigEndianWord(std::string_view bytes, size_t offset) {
  if (offset >= bytes.size()) return 0;
  const size_t count = bytes.size() - offset;
  const char* first = bytes.data() + offset;
  if (count >= sizeof(uint64_t)) return __builtin_bswap64(Load<uint64_t>(first));
  // Reads that overlap take the place of a loop.
  const size_t last_shift = 64 - 8 * count;
  if (count >= sizeof(uint32_t)) {
    return uint64_t{__builtin_bswap32(Load<uint32_t>(first))} << 32 |
           uint64_t{__builtin_bswap32(Load<uint32_t>(first + count - 4))} << last_shift;
  }
  return uint64_t{Load<uint8_t>(first)} << 56 |
         uint64_t{Load<uint8_t>(first + count / 2)} << (56 - count / 2 * 8) |
         uint64_t{Load<uint8_t>(first + count - 1)} << last_shift;
}

}  // namespace tarn
