#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct roaring64_bitmap_s;

namespace tarn::table {

// A set of row positions in one data file, held as a Roaring bitmap. Const methods are thread-safe.
class Positions {
 public:
  Positions();
  Positions(const Positions& other);
  Positions(Positions&&) noexcept = default;
  Positions& operator=(Positions other) noexcept;

  // The positions from 0 to `count` - 1.
  static Positions Below(uint64_t count);

  // Parses a deletion vector, which is the same in Iceberg and Delta: a magic number, then a 64-bit
  // portable Roaring bitmap.
  static Positions FromVector(std::string_view bytes);

  // A framed deletion vector has its length before it and its checksum after it.
  static Positions FromFramedVector(std::string_view bytes);
  std::string ToFramedVector() const;

  uint64_t size() const;
  bool empty() const { return size() == 0; }

  // The lowest and the highest position. The set must not be empty.
  uint64_t First() const;
  uint64_t Last() const;

  bool Contains(uint64_t position) const;

  // Visits the positions in ascending order.
  void ForEach(const std::function<void(uint64_t)>& visit) const;

  // Returns false if the set already had the position.
  bool Insert(uint64_t position);
  void Add(std::span<const uint64_t> positions);
  void Add(const Positions& other);
  void Remove(const Positions& other);

  // Writes `position - first` to `out` for each position in [first, first + count). Returns the
  // number of offsets written.
  size_t Offsets(uint64_t first, size_t count, uint32_t* out) const;

 private:
  struct Free {
    void operator()(roaring64_bitmap_s* bitmap) const;
  };
  explicit Positions(roaring64_bitmap_s* bitmap);

  std::unique_ptr<roaring64_bitmap_s, Free> bitmap_;
};

}  // namespace tarn::table
