#include "base/sort_bytes.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tarn {
namespace {

// A string's index, and the eight bytes of the string that are being compared.
struct Item {
  uint64_t word;
  uint32_t index;
};

class RadixSorter {
 public:
  explicit RadixSorter(std::span<const std::string_view> strings)
      : strings_(strings), scratch_(strings.size()) {}

  // The items' strings agree before `offset`, and their words are those at `offset`. Each level
  // spreads the items over about as many buckets, by where a word lies between the extremes.
  void Sort(std::span<Item> items, size_t offset, int level) {
    constexpr size_t kFewItems = 24;
    constexpr int kMaxLevels = 24;
    if (items.size() <= kFewItems || level == kMaxLevels) {
      std::ranges::sort(items, [&](const Item& a, const Item& b) {
        return a.word != b.word ? a.word < b.word : strings_[a.index] < strings_[b.index];
      });
      return;
    }
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
    for (const Item& item : items) {
      lowest = std::min(lowest, item.word);
      highest = std::max(highest, item.word);
    }
    if (lowest == highest) {
      offset += sizeof(uint64_t);
      for (Item& item : items) item.word = BigEndianWord(strings_[item.index], offset);
      return Sort(items, offset, level + 1);
    }

    const int bucket_bits = std::min(std::bit_width(items.size()), 16);
    const int shift = std::max(std::bit_width(highest - lowest) - bucket_bits, 0);
    std::vector<uint32_t> ends(((highest - lowest) >> shift) + 1);
    for (const Item& item : items) ++ends[(item.word - lowest) >> shift];
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
    for (const Item& item : items) scratch_[ends[(item.word - lowest) >> shift]++] = item;
    std::copy_n(scratch_.begin(), items.size(), items.begin());
    uint32_t start = 0;
    for (const uint32_t end : ends) {
      if (end - start > 1) Sort(items.subspan(start, end - start), offset, level + 1);
      start = end;
    }
  }

 private:
  std::span<const std::string_view> strings_;
  std::vector<Item> scratch_;
};

}  // namespace

std::vector<uint32_t> SortedOrder(std::span<const std::string_view> strings) {
  std::vector<uint32_t> order(strings.size());
  std::iota(order.begin(), order.end(), 0);
  if (std::ranges::is_sorted(strings)) return order;
  std::vector<Item> items(strings.size());
  for (uint32_t i = 0; i < items.size(); ++i) items[i] = {BigEndianWord(strings[i], 0), i};
  RadixSorter(strings).Sort(items, 0, 0);
  std::ranges::transform(items, order.begin(), &Item::index);
  return order;
}

}  // namespace tarn
