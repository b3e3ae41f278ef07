#include "cdc/lookup/key_index.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <ranges>

namespace tarn::cdc {

// The arithmetic is unsigned and wraps, so the lowest and highest integers need no special case.
KeyIndex::Numbers::Numbers(std::span<const Row> rows, int64_t Row::* member) {
  const auto shifted = [&](size_t i) { return static_cast<uint64_t>(rows[i].*member) - i; };
  int64_t least = INT64_MAX;
  int64_t most = INT64_MIN;
  for (size_t i = 0; i < rows.size(); ++i) {
    least = std::min(least, static_cast<int64_t>(shifted(i)));
    most = std::max(most, static_cast<int64_t>(shifted(i)));
  }
  base_ = least;
  width_ = (std::bit_width(most - base_) + 7) / 8;
  if (width_ == 0) return;
  // The padding lets every distance be read and written as a whole word.
  distances_.resize(rows.size() * width_ + sizeof(uint64_t));
  for (size_t i = 0; i < rows.size(); ++i) {
    const uint64_t distance = shifted(i) - base_;
    std::memcpy(&distances_[i * width_], &distance, sizeof(distance));
  }
}

int64_t KeyIndex::Numbers::operator[](size_t i) const {
  uint64_t distance = 0;
  if (width_ > 0) {
    std::memcpy(&distance, &distances_[i * width_], sizeof(distance));
    distance &= UINT64_MAX >> (64 - 8 * width_);
  }
  return static_cast<int64_t>(base_ + i + distance);
}

KeyIndex::KeyIndex(std::span<Row> rows) {
  constexpr size_t kBlockRows = 2'048;
  if (!std::ranges::is_sorted(rows, {}, &Row::key)) std::ranges::sort(rows, {}, &Row::key);
  for (size_t first = 0; first < rows.size(); first += kBlockRows) {
    const auto part = rows.subspan(first, std::min(kBlockRows, rows.size() - first));
    const Block& block =
        blocks_.emplace_back(part.size(), Numbers(part, &Row::key), Numbers(part, &Row::position),
                             Numbers(part, &Row::row_id));
    bytes_ += sizeof(Block) + block.keys.bytes() + block.positions.bytes() + block.row_ids.bytes();
  }
}

void KeyIndex::Add(KeyIndex other) {
  std::ranges::move(other.blocks_, std::back_inserter(blocks_));
  bytes_ += other.bytes_;
}

void KeyIndex::Find(std::span<const int64_t> keys,
                    const std::function<void(size_t key_index, const Row& row)>& visit) const {
  for (const Block& block : blocks_) {
    const auto key_at = [&](size_t i) { return block.keys[i]; };
    const int64_t highest = key_at(block.count - 1);
    size_t row = 0;
    for (auto key = std::ranges::lower_bound(keys, key_at(0)); key != keys.end() && *key <= highest;
         ++key) {
      const auto rest = std::views::iota(row, block.count);
      row = *std::ranges::lower_bound(rest, *key, {}, key_at);
      for (size_t i = row; i < block.count && key_at(i) == *key; ++i)
        visit(key - keys.begin(), {*key, block.positions[i], block.row_ids[i]});
    }
  }
}

}  // namespace tarn::cdc
