#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace tarn::cdc {

// An in-memory index from the integer keys of one data file to the rows' positions and ids.
// Consecutive numbers take no room, so a file of consecutive keys needs under a hundred bytes for
// each thousand rows. Find may be called on several threads at once.
class KeyIndex {
 public:
  // One row of the file.
  struct Row {
    int64_t key;
    int64_t position;
    int64_t row_id;
  };

  KeyIndex() = default;
  // Keys may repeat, and come in any order. Sorts `rows` in place.
  explicit KeyIndex(std::span<Row> rows);

  // Merges in the index of another part of the same file.
  void Add(KeyIndex other);
  size_t bytes() const { return bytes_; }

  // Visits each row that has one of `keys`, which must be sorted. `key_index` is the index of the
  // row's key in `keys`.
  void Find(std::span<const int64_t> keys,
            const std::function<void(size_t key_index, const Row& row)>& visit) const;

 private:
  // A compressed array. It stores each number's distance from a series that counts up by one, in as
  // few bytes as the largest distance needs.
  class Numbers {
   public:
    Numbers(std::span<const Row> rows, int64_t Row::* member);
    int64_t operator[](size_t i) const;
    size_t bytes() const { return distances_.size(); }

   private:
    uint64_t base_;
    size_t width_;
    std::string distances_;
  };

  // A run of rows, sorted by key.
  struct Block {
    size_t count;
    Numbers keys;
    Numbers positions;
    Numbers row_ids;
  };

  std::vector<Block> blocks_;
  size_t bytes_ = 0;
};

}  // namespace tarn::cdc
