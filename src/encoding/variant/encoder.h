#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "encoding/variant/value.h"

namespace tarn::variant {

// Encodes the value part of one variant. The caller keeps the dictionary, and supplies each key's
// id. The encoder reuses its memory from one value to the next. Not thread-safe.
class Encoder {
 public:
  // A point in the output, such as the start of an object or an array.
  struct Mark {
    size_t byte;
    size_t entry;
  };

  std::string_view bytes() const { return {buffer_.data(), size_}; }
  void Clear() { Rewind({}); }
  // Discards everything that was written after `mark`.
  void Rewind(Mark mark) {
    size_ = mark.byte;
    open_ = mark.entry;
  }

  void Null() { Primitive(VariantKind::kNull); }
  void Boolean(bool value) { Primitive(value ? VariantKind::kTrue : VariantKind::kFalse); }
  // Uses the narrowest integer type that holds `value`.
  void Integer(int64_t value);
  // Uses the decimal type `kind`, or by default the narrowest type that holds `value`.
  void Decimal(variant::Decimal value, std::optional<VariantKind> kind = {});
  // Writes a primitive whose payload is exactly the bytes of `value`.
  template <typename T>
  void Fixed(VariantKind kind, T value) {
    Primitive(kind);
    std::memcpy(Extend(sizeof(T)), &value, sizeof(T));
  }
  void String(std::string_view text) {
    constexpr size_t kLongestShort = 63;
    if (text.size() <= kLongestShort) {
      *Extend(1) = static_cast<char>(text.size() << 2 | kShortString);
    } else {
      Fixed(VariantKind::kString, static_cast<uint32_t>(text.size()));
    }
    Raw(text);
  }
  void Binary(std::string_view bytes);
  // How many bytes the fast paths may read from the start of a text, however short the text is.
  static constexpr size_t kSlack = 16;
  // Like String, but the caller guarantees that `kSlack` bytes from the start of `text` are
  // readable. A copy of a fixed size needs no function call.
  void PaddedString(std::string_view text) {
    if (text.size() > kSlack || buffer_.size() - size_ <= kSlack) return String(text);
    char* out = Extend(1 + text.size());
    *out = static_cast<char>(text.size() << 2 | kShortString);
    std::memcpy(out + 1, text.data(), kSlack);
  }
  // Appends a value that is already encoded.
  void Raw(std::string_view bytes) { bytes.copy(Extend(bytes.size()), bytes.size()); }

  // To write an object or an array, call Begin, then Field or Element before each value, then
  // EndObject or EndArray.
  Mark Begin() const { return {size_, open_}; }
  void Element() { Field(0, {}, 0); }
  // `key` must stay valid until the object ends.
  void Field(uint32_t id, std::string_view key) { Field(id, key, PrefixOf(key)); }
  void EndArray(Mark mark);
  // Returns a key that the object has twice, if any. The encoded value is then invalid.
  [[nodiscard]] std::optional<std::string_view> EndObject(Mark mark);

 protected:
  // The first eight bytes of `key`, as a number that sorts in the same order as the bytes.
  static uint64_t PrefixOf(std::string_view key);
  [[gnu::always_inline]] void Field(uint32_t id, std::string_view key, uint64_t prefix) {
    if (open_ == entries_.size()) entries_.resize(2 * open_ + 1);
    entries_[open_++] = {prefix, key, static_cast<uint32_t>(size_), id};
  }

 private:
  // A field or an element of a container that is still open.
  struct Entry {
    uint64_t prefix;
    std::string_view key;
    uint32_t offset;  // 32 bits are enough, given limits::kVariantBytes.
    uint32_t id;
  };

  char* Extend(size_t count) {
    if (count > buffer_.size() - size_) Grow(count);
    size_ += count;
    return buffer_.data() + size_ - count;
  }
  void Primitive(VariantKind kind) { *Extend(1) = static_cast<char>(static_cast<int>(kind) << 2); }
  void Grow(size_t count);
  std::span<Entry> EntriesFrom(Mark mark) {
    return {entries_.data() + mark.entry, open_ - mark.entry};
  }
  // Inserts the header of the container that starts at `mark`. `id_bytes` is 0 for an array.
  template <typename Entries>
  void End(Mark mark, const Entries& entries, size_t id_bytes);

  std::string buffer_;
  size_t size_ = 0;
  std::vector<Entry> entries_;  // The first `open_` entries belong to the open containers.
  size_t open_ = 0;
  // The sort orders of recent objects' fields, indexed by the field count and the first key's first
  // byte. The next object that matches in both is likely to sort the same way.
  std::array<std::vector<uint32_t>, 16> orders_;
};

// The number of bytes needed to store offsets or ids up to `largest`.
inline size_t WidthOf(size_t largest) {
  return 1 + size_t{largest > 0xFF} + size_t{largest > 0xFFFF} + size_t{largest > 0xFFFFFF};
}

// Writes `number` as `width` little-endian bytes, and returns the end of those bytes.
inline char* PutNumber(char* out, size_t number, size_t width) {
  *out = static_cast<char>(number);
  for (size_t byte = 1; byte < width; ++byte) out[byte] = static_cast<char>(number >> (8 * byte));
  return out + width;
}

// Fails if `bytes` exceeds limits::kVariantBytes.
void CheckSize(size_t bytes);

}  // namespace tarn::variant
