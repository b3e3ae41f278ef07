#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/bytes.h"
#include "base/error.h"

// Read-only views of the Parquet variant encoding. The views own nothing and allocate nothing. Each
// offset and length is validated when it is used, so a reader pays only for the parts that it
// reads.
namespace tarn::variant {

// The type of a variant value. Up to kUuid, the enumerators equal the encoding's primitive type
// ids.
enum class VariantKind : uint8_t {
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

// The encoding's basic type, which is in the low two bits of a value's first byte.
enum BasicType : uint8_t { kPrimitive, kShortString, kObjectType, kArrayType };

// The encodings of an empty dictionary and of a variant null.
constexpr std::string_view kNoKeys("\x01\0\0", 3);
constexpr std::string_view kNullValue("\0", 1);
constexpr int kDecimalDigits = 38;

// Both throw MalformedVariant. FailRepeated is for an object that has `key` twice.
[[noreturn]] void FailMalformed(std::string_view cause);
[[noreturn]] void FailRepeated(std::string_view key);

// Limits recursion, by counting how many more levels of objects and arrays may be entered.
class Depth {
 public:
  explicit constexpr Depth(int limit) : limit_(limit), left_(limit) {}

  // The depth for a container's contents. Fails if that would exceed the limit.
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

// A view of an array of unsigned little-endian integers, each `width` bytes long (one to four).
struct UintArray {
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

// Reads an unaligned T at `offset`. The caller must have checked that the T lies within `bytes`.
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
  // Compares the first and the last word of each key. The two words may overlap.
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

// The layout of an object's or an array's header, decoded from the header's first byte.
struct ContainerHeader {
  explicit ContainerHeader(uint8_t first) : offset_bytes((first >> 2 & 3) + 1) {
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

// A view of a variant's metadata: the dictionary in which objects' field ids are looked up.
class VariantMetadata {
 public:
  // `bytes` may go on past its end.
  explicit VariantMetadata(std::string_view bytes);

  std::string_view bytes() const { return bytes_; }
  uint32_t size() const { return size_; }

  // The key is not validated as UTF-8. CheckedText does that.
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
  UintArray offsets_;
  uint32_t size_ = 0;
};

// An exact number, equal to unscaled / 10^scale.
struct Decimal {
  Int128 unscaled;
  int scale;
};

// A view of one encoded value: a primitive, an object or an array.
class Value {
 public:
  // `bytes` may go on past its end.
  [[gnu::always_inline]] explicit Value(std::string_view bytes);

  VariantKind kind() const { return kind_; }
  std::string_view bytes() const { return bytes_; }

  bool is_boolean() const { return kind_ == VariantKind::kTrue || kind_ == VariantKind::kFalse; }
  bool is_integer() const { return kind_ >= VariantKind::kInt8 && kind_ <= VariantKind::kInt64; }
  bool is_decimal() const {
    return kind_ >= VariantKind::kDecimal4 && kind_ <= VariantKind::kDecimal16;
  }
  bool is_real() const { return kind_ == VariantKind::kFloat || kind_ == VariantKind::kDouble; }
  bool is_container() const { return kind_ >= VariantKind::kObject; }

  // Each accessor may be called only for the kinds that its comment names.

  // An integer, or the units of a date, a time or a timestamp.
  int64_t AsInteger() const;
  // A decimal or an integer.
  Decimal AsDecimal() const;
  // A float or a double.
  double AsReal() const;
  // A binary value, a UUID or a string. Fails if a string is not UTF-8.
  std::string_view AsBytes() const;

 private:
  friend class Container;

  // The size of the payload after the first byte, by primitive type id. For binary values and
  // strings this covers only the length, and the data follows.
  static constexpr uint8_t kPayloadBytes[] = {0, 0, 0, 1, 2, 4, 8, 8, 5, 9, 17,
                                              4, 8, 8, 4, 4, 4, 8, 8, 8, 16};

  [[noreturn]] static void FailUnknown(int id);

  std::string_view bytes_;
  // The number of a container's fields or elements.
  uint32_t count_ = 0;
  VariantKind kind_;
};

// A view of the fields of an object, or of the elements of an array.
class Container {
 public:
  [[gnu::always_inline]] explicit Container(const Value& value);

  uint32_t size() const { return size_; }
  // `i` must be below size(). IdAt is only for objects, and returns the id of a field's key.
  uint32_t IdAt(uint32_t i) const { return ids_[i]; }
  [[gnu::always_inline]] Value At(uint32_t i) const { return Value(BytesFrom(i)); }
  // The bytes from the start of value `i` to the end of the container. Never empty.
  [[gnu::always_inline]] std::string_view BytesFrom(uint32_t i) const {
    const uint32_t offset = offsets_[i];
    if (offset >= values_.size()) FailMalformed("a value lies outside its container");
    return {values_.data() + offset, values_.size() - offset};
  }

  // Calls visit(position, value) for each field or element. Fails if the values add up to more than
  // the container's size, since with overlapping values a few bytes could encode a document of any
  // size.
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
  UintArray ids_;
  UintArray offsets_;
  std::string_view values_;
  uint32_t size_;
};

// These two constructors are inline because they are most of the work of following a path.

inline Value::Value(std::string_view bytes) {
  const auto need = [&](size_t size) {
    if (size > bytes.size()) FailMalformed("a value is cut short");
  };
  need(1);
  const auto first = static_cast<uint8_t>(bytes[0]);
  const uint8_t high = first >> 2;
  size_t size = 1;
  if ((first & 3) == kShortString) {
    kind_ = VariantKind::kString;
    size += high;
  } else if ((first & 3) == kPrimitive) {
    if (high >= std::size(kPayloadBytes)) FailUnknown(high);
    kind_ = static_cast<VariantKind>(high);
    size += kPayloadBytes[high];
    if (kind_ == VariantKind::kString || kind_ == VariantKind::kBinary) {
      need(size);
      size += UintArray{bytes.data() + 1, 4}[0];
    }
  } else {
    kind_ = (first & 3) == kObjectType ? VariantKind::kObject : VariantKind::kArray;
    const ContainerHeader header(first);
    need(1 + header.count_bytes);
    count_ = UintArray{bytes.data() + 1, header.count_bytes}[0];
    size = header.ValuesAt(count_);
    need(size);
    size += UintArray{bytes.data() + header.OffsetsAt(count_), header.offset_bytes}[count_];
  }
  need(size);
  bytes_ = bytes.substr(0, size);
}

inline Container::Container(const Value& value) : size_(value.count_) {
  const std::string_view bytes = value.bytes();
  const ContainerHeader header(bytes[0]);
  ids_ = {bytes.data() + 1 + header.count_bytes, header.id_bytes};
  offsets_ = {bytes.data() + header.OffsetsAt(size_), header.offset_bytes};
  values_ = bytes;
  values_.remove_prefix(header.ValuesAt(size_));
}

// A view of a whole variant: a value, and the metadata that holds the value's keys.
struct Variant {
  // Reads the joined form, in which the value directly follows the metadata.
  static Variant FromJoined(std::string_view bytes) {
    const VariantMetadata metadata(bytes);
    if (metadata.bytes().size() > bytes.size()) FailMalformed("the metadata is cut short");
    return {metadata, Value(bytes.substr(metadata.bytes().size()))};
  }

  VariantMetadata metadata;
  Value value;
};

// Returns `text`, or fails if `text` is not UTF-8.
std::string_view CheckedText(std::string_view text);

}  // namespace tarn::variant
