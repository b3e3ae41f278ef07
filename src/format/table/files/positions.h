#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct roaring64_bitmap_s;

namespace tarn::table {

// A set of row positions in one data file. Const methods are thread-safe.
class Positions {
 public:
  Positions();
  Positions(const Positions& other);
  Positions(Positions&&) noexcept = default;
  Positions& operator=(Positions other) noexcept;

  static Positions Below(uint64_t count);

  // Both table formats' deletion vector: a magic number, then a 64-bit portable Roaring bitmap.
  static Positions FromVector(std::string_view bytes);

  // The same between its length and its checksum.
  static Positions FromFramedVector(std::string_view bytes);
  std::string ToFramedVector() const;

  uint64_t size() const;
  bool empty() const { return size() == 0; }

  bool Contains(uint64_t position) const;

  // In rising order.
  void ForEach(const std::function<void(uint64_t)>& visit) const;

  // False if it was there already.
  bool Insert(uint64_t position);
  void Add(std::span<const uint64_t> positions);
  void Add(const Positions& other);
  void Remove(const Positions& other);

  // Writes position - first for each member in [first, first + count). Returns how many.
  size_t Offsets(uint64_t first, size_t count, uint32_t* out) const;

 private:
  struct Free {
    void operator()(roaring64_bitmap_s* bitmap) const;
  };
  explicit Positions(roaring64_bitmap_s* bitmap);

  std::unique_ptr<roaring64_bitmap_s, Free> bitmap_;
};

}  // namespace tarn::table
