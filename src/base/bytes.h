#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/error.h"

// Reads and writes binary integers. "Little" and "Big" in these names mean the byte order.
namespace tarn {

static_assert(std::endian::native == std::endian::little);

using Int128 = __int128;
using UInt128 = unsigned __int128;

// A cursor over bytes that the caller keeps alive. Reading past the end fails with kCorrupt.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  size_t remaining() const { return rest_.size(); }
  bool done() const { return rest_.empty(); }

  std::string_view Take(uint64_t count) {
    if (count > rest_.size()) {
      Fail(sqlstate::kCorrupt, "the data ends early: {} bytes are needed and {} remain", count,
           rest_.size());
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <typename T>
  T Little() {
    T value;
    Take(sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
    return value;
  }

  uint32_t Big32() { return __builtin_bswap32(Little<uint32_t>()); }

  // Reads an unsigned LEB128 integer, which has seven bits in each byte.
  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = Little<uint8_t>();
      value |= static_cast<uint64_t>(byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    Fail(sqlstate::kCorrupt, "a variable-length integer is longer than 10 bytes");
  }

 private:
  std::string_view rest_;
};

// Reads a little-endian T from bytes that need not be aligned. Nothing is checked.
template <typename T>
T Load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

// Makes `out` longer by `count` bytes, and returns the first of those.
inline char* Extend(std::string& out, size_t count) {
  out.resize(out.size() + count);
  return out.data() + out.size() - count;
}

template <typename T>
void AppendLittle(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

inline void AppendBig32(std::string& out, uint32_t value) {
  AppendLittle(out, __builtin_bswap32(value));
}

inline void AppendVarint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

// Appends a varint whose lowest bit is the sign, as Avro, Thrift and Parquet have it.
inline void AppendZigzag(std::string& out, int64_t value) {
  AppendVarint(out, static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63));
}

// Appends the low `count` bytes of `value`, most significant first.
inline void AppendBig(std::string& out, Int128 value, int count) {
  while (count-- > 0) out.push_back(static_cast<char>(value >> (8 * count)));
}

// Big-endian two's complement, in the fewest bytes that hold `value`.
inline std::string MinimalBig(Int128 value) {
  int count = 1;
  for (Int128 rest = value >> 7; rest != 0 && rest != -1; rest >>= 8) ++count;
  std::string bytes;
  AppendBig(bytes, value, count);
  return bytes;
}

// The value of up to 16 big-endian two's complement bytes.
inline Int128 FromBig(std::string_view bytes) {
  if (bytes.size() > sizeof(Int128)) Fail(sqlstate::kCorrupt, "a number is wider than 16 bytes");
  UInt128 value = !bytes.empty() && static_cast<int8_t>(bytes[0]) < 0 ? ~UInt128{0} : 0;
  for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte);
  return static_cast<Int128>(value);
}

}  // namespace tarn
