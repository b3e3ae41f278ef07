#pragma once

#include <array>
#include <map>
#include <mutex>
#include <unordered_map>

#include "connector/database.h"

namespace tarn::connector::mysql {

// Converts the text of one of MySQL's character sets to UTF-8, exactly as the server does for a
// query. iconv would not do: it lacks some of these sets, and MySQL's latin1, sjis and others
// differ from their namesakes there.
struct Charset {
  enum Encoding : uint8_t { kUtf8, kUcs2, kUtf16, kUtf16Le, kUtf32, kTable, kGb18030 };

  // Returns `bytes` if they need no conversion, and otherwise the text that it has put in `buffer`.
  std::string_view ToUtf8(std::string_view bytes, std::string& buffer) const;

  Encoding encoding = kUtf8;
  // For the last two encodings, the text of each byte, and of each longer sequence as a number.
  std::array<std::string, 256> single;
  std::unordered_map<uint32_t, std::string> multiple;
  bool keeps_ascii = false;
};

// The character sets of one server. Thread-safe.
class Charsets {
 public:
  virtual ~Charsets() = default;

  // Connects to the server whenever a character set is first needed.
  static std::shared_ptr<Charsets> Of(Access access);

  virtual std::shared_ptr<const Charset> Named(const std::string& name) = 0;
  virtual std::shared_ptr<const Charset> OfCollation(int id) = 0;
};

}  // namespace tarn::connector::mysql
