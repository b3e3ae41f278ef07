#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/bytes.h"
#include "base/error.h"

// Views of the Parquet variant encoding. They own nothing and allocate nothing. Each offset and
// length is checked when it is used, so the cost is that of what is looked at.
namespace tarn::variant {

// Up to kUuid, these are the encoding's ids of primitive types.
enum class Kind : uint8_t {
  kNull,
  kTrue,
  kFalse,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kDouble,
  kDecimal4,
  kDecimal8,
  kDecimal16,
  kDate,
  kTimestampTz,
  kTimestamp,
  kFloat,
  kBinary,
  kString,
  kTime,
  kTimestampTzNs,
  kTimestampNs,
  kUuid,
  kObject,
  kArray,
};

// The low two bits of a value's first byte.
enum BasicType : uint8_t { kPrimitive, kShortString, kObjectType, kArrayType };

constexpr std::string_view kNoKeys("\x01\0\0", 3);
constexpr std::string_view kNullValue("\0", 1);
constexpr int kDecimalDigits = 38;

[[noreturn]] void FailMalformed(std::string_view cause);
[[noreturn]] void FailRepeated(std::string_view key);

// How many more objects and arrays may be entered.
class Depth {
 public:
  explicit constexpr Depth(int limit) : limit_(limit), left_(limit) {}

  Depth Inside() const {
    if (left_ == 0) FailDeep();
    Depth inner = *this;
    --inner.left_;
    return inner;
  }

 private:
  [[noreturn]] void FailDeep() const;

  int limit_;
  int left_;
};

// Unsigned little-endian numbers of one to four bytes each.
struct Numbers {
  uint32_t operator[](size_t i) const {
    if (width == 1) return static_cast<uint8_t>(start[i]);
    uint32_t number = 0;
    for (size_t byte = 0; byte < width; ++byte) {
      number |= uint32_t{static_cast<uint8_t>(start[i * width + byte])} << (8 * byte);
    }
    return number;
  }

  const char* start = nullptr;
  size_t width = 1;
};

// The caller has checked that it lies within `bytes`.
template <typename T>
T Load(std::string_view bytes, size_t offset) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

// Keys are short, so this is quicker than a call of memcmp.
inline bool IsSameKey(std::string_view a, std::string_view b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  // Two words, which may overlap.
  const auto has_same_ends = [&]<typename Word>(Word) {
    const size_t last = size - sizeof(Word);
    return ((Load<Word>(a, 0) ^ Load<Word>(b, 0)) | (Load<Word>(a, last) ^ Load<Word>(b, last))) ==
           0;
  };
  if (size > 16) return a == b;
  if (size >= 8) return has_same_ends(uint64_t{});
  if (size >= 4) return has_same_ends(uint32_t{});
  return size >= 2 ? has_same_ends(uint16_t{}) : size == 0 || a[0] == b[0];
}

// The widths of the parts of a container's header.
struct Header {
  explicit Header(uint8_t first) : offset_bytes((first >> 2 & 3) + 1) {
    const bool is_object = (first & 3) == kObjectType;
    id_bytes = is_object ? (first >> 4 & 3) + 1 : 0;
    count_bytes = (first & (is_object ? 0x40 : 0x10)) != 0 ? 4 : 1;
  }

  size_t OffsetsAt(size_t count) const { return 1 + count_bytes + count * id_bytes; }
  size_t ValuesAt(size_t count) const { return OffsetsAt(count) + (count + 1) * offset_bytes; }

  size_t offset_bytes;
  size_t id_bytes;
  size_t count_bytes;
};

// The dictionary of keys.
class Metadata {
 public:
  // `bytes` may go on past its end.
  explicit Metadata(std::string_view bytes);

  std::string_view bytes() const { return bytes_; }
  uint32_t size() const { return size_; }

  // Not checked to be UTF-8.
  [[gnu::always_inline]] std::string_view Key(uint32_t id) const {
    if (id >= size_) FailMalformed("a field's key is not in the metadata");
    const uint32_t start = offsets_[id];
    const uint32_t end = offsets_[id + size_t{1}];
    if (start > end || end > keys_.size()) FailMalformed("a key lies outside the metadata");
    return {keys_.data() + start, end - start};
  }

 private:
  std::string_view bytes_;
  std::string_view keys_;
  Numbers offsets_;
  uint32_t size_ = 0;
};

struct Decimal {
  Int128 unscaled;
  int scale;
};

class Value {
 public:
  // `bytes` may go on past its end.
  [[gnu::always_inline]] explicit Value(std::string_view bytes);

  Kind kind() const { return kind_; }
  std::string_view bytes() const { return bytes_; }

  bool is_boolean() const { return kind_ == Kind::kTrue || kind_ == Kind::kFalse; }
  bool is_integer() const { return kind_ >= Kind::kInt8 && kind_ <= Kind::kInt64; }
  bool is_decimal() const { return kind_ >= Kind::kDecimal4 && kind_ <= Kind::kDecimal16; }
  bool is_real() const { return kind_ == Kind::kFloat || kind_ == Kind::kDouble; }
  bool is_container() const { return kind_ >= Kind::kObject; }

  // Each of these is for the kinds that it names.

  // An integer, or the units of a date, a time or a timestamp.
  int64_t AsInteger() const;
  // A decimal or an integer.
  Decimal AsDecimal() const;
  // A float or a double.
  double AsReal() const;
  // A binary value, a UUID or a string, whose UTF-8 is checked.
  std::string_view AsBytes() const;

 private:
  friend class Container;

  // What follows the first byte, by primitive id. Binary and strings go on for that many bytes
  // more.
  static constexpr uint8_t kPayloadBytes[] = {0, 0, 0, 1, 2, 4, 8, 8, 5, 9, 17,
                                              4, 8, 8, 4, 4, 4, 8, 8, 8, 16};

  [[noreturn]] static void FailUnknown(int id);

  std::string_view bytes_;
  uint32_t count_ = 0;
  Kind kind_;
};

// An object or an array.
class Container {
 public:
  [[gnu::always_inline]] explicit Container(const Value& value);

  uint32_t size() const { return size_; }
  // These take a position below size().
  uint32_t IdAt(uint32_t i) const { return ids_[i]; }
  [[gnu::always_inline]] Value At(uint32_t i) const { return Value(BytesFrom(i)); }
  // They go on past that value's end, and are never empty.
  [[gnu::always_inline]] std::string_view BytesFrom(uint32_t i) const {
    const uint32_t offset = offsets_[i];
    if (offset >= values_.size()) FailMalformed("a value lies outside its container");
    return {values_.data() + offset, values_.size() - offset};
  }

  // Calls visit(position, value) on each. Values that share bytes are refused, since a few bytes
  // could then stand for a document of any size.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    size_t used = 0;
    for (uint32_t i = 0; i < size_; ++i) {
      const Value value = At(i);
      used += value.bytes().size();
      if (used > values_.size()) FailMalformed("values overlap");
      visit(i, value);
    }
  }

 private:
  Numbers ids_;
  Numbers offsets_;
  std::string_view values_;
  uint32_t size_;
};

// These two are most of the work of following a path.

inline Value::Value(std::string_view bytes) {
  const auto need = [&](size_t size) {
    if (size > bytes.size()) FailMalformed("a value is cut short");
  };
  need(1);
  const auto first = static_cast<uint8_t>(bytes[0]);
  const uint8_t high = first >> 2;
  size_t size = 1;
  if ((first & 3) == kShortString) {
    kind_ = Kind::kString;
    size += high;
  } else if ((first & 3) == kPrimitive) {
    if (high >= std::size(kPayloadBytes)) FailUnknown(high);
    kind_ = static_cast<Kind>(high);
    size += kPayloadBytes[high];
    if (kind_ == Kind::kString || kind_ == Kind::kBinary) {
      need(size);
      size += Numbers{bytes.data() + 1, 4}[0];
    }
  } else {
    kind_ = (first & 3) == kObjectType ? Kind::kObject : Kind::kArray;
    const Header header(first);
    need(1 + header.count_bytes);
    count_ = Numbers{bytes.data() + 1, header.count_bytes}[0];
    size = header.ValuesAt(count_);
    need(size);
    size += Numbers{bytes.data() + header.OffsetsAt(count_), header.offset_bytes}[count_];
  }
  need(size);
  bytes_ = bytes.substr(0, size);
}

inline Container::Container(const Value& value) : size_(value.count_) {
  const std::string_view bytes = value.bytes();
  const Header header(bytes[0]);
  ids_ = {bytes.data() + 1 + header.count_bytes, header.id_bytes};
  offsets_ = {bytes.data() + header.OffsetsAt(size_), header.offset_bytes};
  values_ = bytes;
  values_.remove_prefix(header.ValuesAt(size_));
}

struct Variant {
  // The metadata, and straight after it the value.
  static Variant FromJoined(std::string_view bytes) {
    const Metadata metadata(bytes);
    if (metadata.bytes().size() > bytes.size()) FailMalformed("the metadata is cut short");
    return {metadata, Value(bytes.substr(metadata.bytes().size()))};
  }

  Metadata metadata;
  Value value;
};

// Gives `text` back if it is UTF-8.
std::string_view CheckedText(std::string_view text);

}  // namespace tarn::variant
