#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/bytes.h"

// Reads and writes the fields of PostgreSQL's messages and binary values, which are big-endian.
namespace tarn::pgwire {

// A cursor over one message or binary value, whose bytes the caller keeps alive. Malformed input
// fails with the SQLSTATE `state`.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes, std::string_view state = sqlstate::kProtocol)
      : rest_(bytes), state_(state) {}

  size_t remaining() const { return rest_.size(); }

  std::string_view Take(int64_t count) {
    if (count < 0 || count > std::ssize(rest_)) Malformed("it ends within a field");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <typename T>
  T Get() {
    return static_cast<T>(FromBig(Take(sizeof(T))));
  }

  // Reads a zero-terminated string.
  std::string_view Text() {
    const size_t end = rest_.find('\0');
    if (end == std::string_view::npos) Malformed("a string has no end");
    return Take(end + 1).substr(0, end);
  }

  // Fails unless every byte has been read.
  void End() const {
    if (!rest_.empty()) Malformed("it goes on after its last field");
  }

  [[noreturn]] void Malformed(std::string_view why) const {
    Fail(state_, "Malformed {}: {}", state_ == sqlstate::kProtocol ? "message" : "value", why);
  }

 private:
  std::string_view rest_;
  std::string_view state_;
};

// Appends a big-endian integer.
template <typename T>
void Put(std::string& out, T value) {
  char bytes[sizeof(T)];
  for (size_t i = 0; i < sizeof(T); ++i)
    bytes[i] = static_cast<char>(static_cast<uint64_t>(value) >> 8 * (sizeof(T) - 1 - i));
  out.append(bytes, sizeof(T));
}

// Appends a zero-terminated string. A zero byte in `text` is escaped, since it would end the field
// and the client would read the rest as further fields.
inline void PutText(std::string& out, std::string_view text) {
  for (const char c : text) c == '\0' ? out += "\\x00" : out += c;
  out += '\0';
}

// Appends a 32-bit length, followed by whatever `write` appends. The length counts those bytes plus
// `extra_bytes`. If `write` throws, `out` is left with part of a field.
template <typename Write>
void PutSized(std::string& out, size_t extra_bytes, const Write& write) {
  const size_t start = out.size();
  out.append(4, '\0');
  write();
  const size_t size = out.size() - start - 4 + extra_bytes;
  if (size > INT32_MAX)
    Fail(sqlstate::kLimit, "A row is larger than the protocol's limit of 2 GiB");
  const uint32_t big = __builtin_bswap32(size);
  std::memcpy(&out[start], &big, 4);
}

// Appends a message whose body is whatever `write` appends. If `write` throws, `out` is unchanged.
template <typename Write>
void PutMessage(std::string& out, char type, const Write& write) {
  const size_t start = out.size();
  try {
    out += type;
    PutSized(out, 4, write);
  } catch (...) {
    out.resize(start);
    throw;
  }
}

inline void PutMessage(std::string& out, char type) {
  PutMessage(out, type, [] {});
}

}  // namespace tarn::pgwire
