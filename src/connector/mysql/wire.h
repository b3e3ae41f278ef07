#pragma once

#include "base/bytes.h"

// The encodings that MySQL's protocol and its binary log share.
namespace tarn::connector::mysql {

// Takes an unsigned integer of up to 8 bytes.
inline uint64_t TakeLittle(ByteReader& reader, size_t size) {
  if (size == sizeof(uint32_t)) return reader.Little<uint32_t>();
  if (size == sizeof(uint64_t)) return reader.Little<uint64_t>();
  const std::string_view bytes = reader.Take(size).substr(0, sizeof(uint64_t));
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i)
    value |= uint64_t{static_cast<uint8_t>(bytes[i])} << 8 * i;
  return value;
}

inline uint64_t TakeBig(ByteReader& reader, size_t size) {
  uint64_t value = 0;
  for (const char byte : reader.Take(size)) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

// Takes a length-encoded integer.
inline uint64_t TakePacked(ByteReader& reader) {
  const auto first = reader.Little<uint8_t>();
  return first < 0xFC ? first : TakeLittle(reader, first == 0xFC ? 2 : first == 0xFD ? 3 : 8);
}

inline std::string_view TakePackedText(ByteReader& reader) {
  return reader.Take(TakePacked(reader));
}

inline std::string_view TakeRest(ByteReader& reader) { return reader.Take(reader.remaining()); }

// Takes text up to a zero byte, or else to the end.
inline std::string_view TakeTerminated(ByteReader& reader) {
  const std::string_view rest = TakeRest(reader);
  const size_t end = std::min(rest.find('\0'), rest.size());
  reader = ByteReader(rest.substr(std::min(end + 1, rest.size())));
  return rest.substr(0, end);
}

}  // namespace tarn::connector::mysql
