#include "format/table/files/positions.h"

#include <roaring/roaring64.h>

#include <array>

#include "base/bytes.h"
#include "base/compression.h"
#include "base/error.h"

namespace tarn::table {
namespace {

constexpr std::string_view kVectorMagic = "\xD1\xD3\x39\x64";

using Iterator = std::unique_ptr<roaring64_iterator_t, decltype(&roaring64_iterator_free)>;

Iterator Begin(const roaring64_bitmap_t* bitmap) {
  return {roaring64_iterator_create(bitmap), roaring64_iterator_free};
}

}  // namespace

void Positions::Free::operator()(roaring64_bitmap_s* bitmap) const {
  roaring64_bitmap_free(bitmap);
}

Positions::Positions(roaring64_bitmap_s* bitmap) : bitmap_(bitmap) {
  if (bitmap == nullptr) throw std::bad_alloc();
}

Positions::Positions() : Positions(roaring64_bitmap_create()) {}

Positions::Positions(const Positions& other)
    : Positions(roaring64_bitmap_copy(other.bitmap_.get())) {}

Positions& Positions::operator=(Positions other) noexcept {
  bitmap_ = std::move(other.bitmap_);
  return *this;
}

Positions Positions::Below(uint64_t count) {
  Positions positions;
  roaring64_bitmap_add_range(positions.bitmap_.get(), 0, count);
  return positions;
}

uint64_t Positions::First() const { return roaring64_bitmap_minimum(bitmap_.get()); }
uint64_t Positions::Last() const { return roaring64_bitmap_maximum(bitmap_.get()); }

bool Positions::Contains(uint64_t position) const {
  return roaring64_bitmap_contains(bitmap_.get(), position);
}

void Positions::ForEach(const std::function<void(uint64_t)>& visit) const {
  const Iterator iterator = Begin(bitmap_.get());
  for (; roaring64_iterator_has_value(iterator.get()); roaring64_iterator_advance(iterator.get())) {
    visit(roaring64_iterator_value(iterator.get()));
  }
}

bool Positions::Insert(uint64_t position) {
  return roaring64_bitmap_add_checked(bitmap_.get(), position);
}

Positions Positions::FromFramedVector(std::string_view bytes) {
  ByteReader in(bytes);
  const std::string_view vector = in.Take(in.Big32());
  if (in.Big32() != Crc32(vector)) Fail(sqlstate::kCorrupt, "a deletion vector fails its checksum");
  return FromVector(vector);
}

Positions Positions::FromVector(std::string_view bytes) {
  if (!bytes.starts_with(kVectorMagic))
    Fail(sqlstate::kCorrupt, "a deletion vector is not in the portable format");
  bytes.remove_prefix(kVectorMagic.size());
  if (auto* bitmap = roaring64_bitmap_portable_deserialize_safe(bytes.data(), bytes.size())) {
    Positions positions(bitmap);
    const char* reason = nullptr;
    if (roaring64_bitmap_internal_validate(bitmap, &reason)) return positions;
  }
  Fail(sqlstate::kCorrupt, "a deletion vector is not a valid Roaring bitmap");
}

std::string Positions::ToFramedVector() const {
  const Positions compact(*this);
  roaring64_bitmap_run_optimize(compact.bitmap_.get());
  std::string bytes(roaring64_bitmap_portable_size_in_bytes(compact.bitmap_.get()), '\0');
  roaring64_bitmap_portable_serialize(compact.bitmap_.get(), bytes.data());
  bytes.insert(0, kVectorMagic);
  std::string framed;
  AppendBig32(framed, bytes.size());
  framed += bytes;
  AppendBig32(framed, Crc32(bytes));
  return framed;
}

uint64_t Positions::size() const { return roaring64_bitmap_get_cardinality(bitmap_.get()); }

void Positions::Add(std::span<const uint64_t> positions) {
  roaring64_bitmap_add_many(bitmap_.get(), positions.size(), positions.data());
}

void Positions::Add(const Positions& other) {
  roaring64_bitmap_or_inplace(bitmap_.get(), other.bitmap_.get());
}

void Positions::Remove(const Positions& other) {
  roaring64_bitmap_andnot_inplace(bitmap_.get(), other.bitmap_.get());
}

size_t Positions::Offsets(uint64_t first, size_t count, uint32_t* out) const {
  const Iterator iterator = Begin(bitmap_.get());
  size_t found = 0;
  if (!roaring64_iterator_move_equalorlarger(iterator.get(), first)) return 0;
  // Positions are read in bulk, and the last read may go past the range.
  std::array<uint64_t, 32> read;
  for (size_t size = read.size(); size == read.size();) {
    size = roaring64_iterator_read(iterator.get(), read.data(), read.size());
    for (const uint64_t position : std::span(read).first(size)) {
      if (position - first >= count) return found;
      out[found++] = position - first;
    }
  }
  return found;
}

}  // namespace tarn::table
