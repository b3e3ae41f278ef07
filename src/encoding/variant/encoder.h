#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "encoding/variant/value.h"

namespace tarn::variant {

// Writes one value, whose keys are in a dictionary that the caller keeps. Its memory is reused.
class Encoder {
 public:
  // Where a container starts.
  struct Mark {
    size_t byte;
    size_t entry;
  };

  std::string_view bytes() const { return {buffer_.data(), size_}; }
  void Clear() { Rewind({}); }
  // Forgets what has been written since.
  void Rewind(Mark mark) {
    size_ = mark.byte;
    open_ = mark.entry;
  }

  void Null() { Primitive(Kind::kNull); }
  void Boolean(bool value) { Primitive(value ? Kind::kTrue : Kind::kFalse); }
  // In the fewest bytes.
  void Integer(int64_t value);
  // `kind` says how many bytes it takes, if it is not to be the fewest.
  void Decimal(variant::Decimal value, std::optional<Kind> kind = {});
  // A kind whose payload is just the bytes of a T.
  template <typename T>
  void Fixed(Kind kind, T value) {
    Primitive(kind);
    std::memcpy(Extend(sizeof(T)), &value, sizeof(T));
  }
  void String(std::string_view text) {
    constexpr size_t kLongestShort = 63;
    if (text.size() <= kLongestShort) {
      *Extend(1) = static_cast<char>(text.size() << 2 | kShortString);
    } else {
      Fixed(Kind::kString, static_cast<uint32_t>(text.size()));
    }
    Raw(text);
  }
  void Binary(std::string_view bytes);
  // The same, where it is safe to read `kSlack` bytes from its start. A fixed copy needs no call.
  static constexpr size_t kSlack = 16;
  void PaddedString(std::string_view text) {
    if (text.size() > kSlack || buffer_.size() - size_ <= kSlack) return String(text);
    char* out = Extend(1 + text.size());
    *out = static_cast<char>(text.size() << 2 | kShortString);
    std::memcpy(out + 1, text.data(), kSlack);
  }
  // A value that is already encoded.
  void Raw(std::string_view bytes) { bytes.copy(Extend(bytes.size()), bytes.size()); }

  // A container is Begin, then Element or Field before each value, then its End.
  Mark Begin() const { return {size_, open_}; }
  void Element() { Field(0, {}, 0); }
  // `key` must stay in place until the object ends.
  void Field(uint32_t id, std::string_view key) { Field(id, key, PrefixOf(key)); }
  void EndArray(Mark mark);
  // Gives a key that was used twice, in which case the value is of no use.
  [[nodiscard]] std::optional<std::string_view> EndObject(Mark mark);

 protected:
  // The first bytes of a key, as a number that sorts as they do.
  static uint64_t PrefixOf(std::string_view key);
  [[gnu::always_inline]] void Field(uint32_t id, std::string_view key, uint64_t prefix) {
    if (open_ == entries_.size()) entries_.resize(2 * open_ + 1);
    entries_[open_++] = {prefix, key, static_cast<uint32_t>(size_), id};
  }

 private:
  struct Entry {
    uint64_t prefix;
    std::string_view key;
    uint32_t offset;  // the limit on a variant's size is far lower
    uint32_t id;
  };

  char* Extend(size_t count) {
    if (count > buffer_.size() - size_) Grow(count);
    size_ += count;
    return buffer_.data() + size_ - count;
  }
  void Primitive(Kind kind) { *Extend(1) = static_cast<char>(static_cast<int>(kind) << 2); }
  void Grow(size_t count);
  std::span<Entry> EntriesFrom(Mark mark) {
    return {entries_.data() + mark.entry, open_ - mark.entry};
  }
  // An array has no `id_bytes`.
  template <typename Entries>
  void End(Mark mark, const Entries& entries, size_t id_bytes);

  std::string buffer_;
  size_t size_ = 0;
  std::vector<Entry> entries_;  // the first `open_` are those of the open containers
  size_t open_ = 0;
  // How recent objects' fields were sorted. The next of that size and initial is likely the same.
  std::array<std::vector<uint32_t>, 16> orders_;
};

// The bytes that an offset or an id up to `largest` needs.
inline size_t WidthOf(size_t largest) {
  return 1 + size_t{largest > 0xFF} + size_t{largest > 0xFFFF} + size_t{largest > 0xFFFFFF};
}

// Writes `width` bytes, and gives their end.
inline char* PutNumber(char* out, size_t number, size_t width) {
  *out = static_cast<char>(number);
  for (size_t byte = 1; byte < width; ++byte) out[byte] = static_cast<char>(number >> (8 * byte));
  return out + width;
}

// Fails past limits::kVariantBytes.
void CheckSize(size_t bytes);

}  // namespace tarn::variant
