#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace tarn::cdc {

// Where the rows of one file are, by their integer keys. Numbers that count up take no room, so a
// file of consecutive keys needs under a hundred bytes for each thousand rows.
class KeyIndex {
 public:
  struct Row {
    int64_t key;
    int64_t position;
    int64_t row_id;
  };

  KeyIndex() = default;
  // Keys may repeat, and come in any order.
  explicit KeyIndex(std::span<Row> rows);

  void Add(KeyIndex other);
  size_t bytes() const { return bytes_; }

  // Visits each row that has one of `keys`, which rise, with that key's place among them.
  void Find(std::span<const int64_t> keys,
            const std::function<void(size_t place, const Row& row)>& visit) const;

 private:
  // Holds how far each number is from counting up by one, in as few bytes as the furthest needs.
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

  // Rows in the order of their keys.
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
