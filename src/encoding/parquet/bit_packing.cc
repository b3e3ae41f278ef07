#include "encoding/parquet/bit_packing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/bytes.h"

namespace tarn::parquet {
namespace {

// Writes value_at(0) to value_at(count - 1) with `width` bits each, and returns their end. `count`
// is a multiple of 8, and `width` is at most 56. `out` must have eight bytes to spare.
char* Pack(size_t count, int width, char* out, const auto& value_at) {
  uint64_t bits = 0;
  unsigned bit_count = 0;
  for (size_t i = 0; i < count; ++i) {
    bits |= static_cast<uint64_t>(value_at(i)) << bit_count;
    bit_count += width;
    std::memcpy(out, &bits, sizeof(bits));
    out += bit_count / 8;
    bits >>= bit_count / 8 * 8;
    bit_count %= 8;
  }
  return out;
}

}  // namespace

template <typename T>
void AppendHybrid(std::span<const T> values, int width, std::string& out) {
  constexpr size_t kMinRun = 16;
  constexpr size_t kMaxPacked = size_t{63} * 8;  // Keeps the header of a packed run to one byte.
  const auto starts_run = [&](size_t at) {
    return at + kMinRun <= values.size() && values[at] == values[at + kMinRun - 1] &&
           std::ranges::count(values.subspan(at, kMinRun), values[at]) == kMinRun;
  };
  for (size_t first = 0, end = 0; first < values.size(); first = end) {
    if (starts_run(first)) {
      while (end < values.size() && values[end] == values[first]) ++end;
      AppendVarint(out, (end - first) << 1);
      for (int shift = 0; shift < width; shift += 8)
        out.push_back(static_cast<char>(values[first] >> shift));
      continue;
    }
    // A packed run has whole groups of eight, so only the last run may be padded.
    do {
      end += 8;
    } while (end < values.size() && end - first < kMaxPacked && !starts_run(end));
    AppendVarint(out, (end - first) / 8 << 1 | 1);
    std::array<char, kMaxPacked * sizeof(uint32_t) + sizeof(uint64_t)> packed;
    out.append(packed.data(), Pack(end - first, width, packed.data(), [&](size_t i) {
                 return first + i < values.size() ? values[first + i] : T{0};
               }));
  }
}

template <typename T>
void AppendDeltas(std::string_view plain, std::string& out) {
  constexpr size_t kBlockValues = 128;
  constexpr size_t kMiniblockValues = 32;
  constexpr size_t kMiniblocks = kBlockValues / kMiniblockValues;
  const size_t count = plain.size() / sizeof(T);
  const auto value_at = [&](size_t i) -> int64_t { return Load<T>(plain.data() + i * sizeof(T)); };
  for (const size_t number : {kBlockValues, kMiniblocks, count}) AppendVarint(out, number);
  AppendZigzag(out, value_at(0));
  for (size_t first = 1; first < count; first += kBlockValues) {
    const size_t size = std::min(kBlockValues, count - first);
    std::array<int64_t, kBlockValues> deltas;
    int64_t lowest = INT64_MAX;
    for (size_t i = 0; i < size; ++i) {
      deltas[i] = value_at(first + i) - value_at(first + i - 1);
      lowest = std::min(lowest, deltas[i]);
    }
    std::ranges::fill(std::span(deltas).subspan(size), lowest);
    AppendZigzag(out, lowest);

    // The miniblocks' widths come first. A miniblock past the last value gets a width of 0.
    std::array<char, kMiniblocks + (kBlockValues + 1) * sizeof(uint64_t)> block;
    char* end = block.data() + kMiniblocks;
    for (size_t mini = 0; mini < kMiniblocks; ++mini) {
      const auto excess = [&](size_t i) -> uint64_t {
        return deltas[mini * kMiniblockValues + i] - lowest;
      };
      uint64_t used_bits = 0;
      for (size_t i = 0; i < kMiniblockValues; ++i) used_bits |= excess(i);
      const int width = std::bit_width(used_bits);
      block[mini] = static_cast<char>(width);
      end = Pack(kMiniblockValues, width, end, excess);
    }
    out.append(block.data(), end);
  }
}

template void AppendHybrid(std::span<const uint8_t>, int, std::string&);
template void AppendHybrid(std::span<const uint32_t>, int, std::string&);
template void AppendDeltas<int32_t>(std::string_view, std::string&);
template void AppendDeltas<int64_t>(std::string_view, std::string&);

}  // namespace tarn::parquet
