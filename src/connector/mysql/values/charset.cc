#include "connector/mysql/values/charset.h"

#include <algorithm>

#include "base/name_table.h"
#include "base/text.h"
#include "connector/mysql/client/connection.h"
#include "connector/mysql/wire.h"

namespace tarn::connector::mysql {
namespace {

constexpr NameAndValue<Charset::Encoding> kUnicodeEncodings[] = {
    {"utf8", Charset::kUtf8},   {"utf8mb3", Charset::kUtf8},   {"utf8mb4", Charset::kUtf8},
    {"binary", Charset::kUtf8}, {"ucs2", Charset::kUcs2},      {"utf16", Charset::kUtf16},
    {"utf32", Charset::kUtf32}, {"utf16le", Charset::kUtf16Le}};

// Has the server convert each sequence of bytes that is one character. The Japanese EUC sets have
// characters of three bytes, and GB 18030 has characters of four.
constexpr const char* kCharactersQuery = R"(
    WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 255),
    codes(code) AS (
      SELECT i FROM n
      UNION ALL SELECT a.i * 256 + b.i FROM n a, n b WHERE {1} >= 2 AND a.i >= 128
      UNION ALL SELECT 9371648 + a.i * 256 + b.i FROM n a, n b WHERE {1} = 3 AND a.i > 160 AND b.i > 160
      UNION ALL SELECT ((a.i * 256 + b.i) * 256 + c.i) * 256 + d.i FROM n a, n b, n c, n d
      WHERE {1} = 4 AND a.i BETWEEN 129 AND 132 AND b.i BETWEEN 48 AND 57 AND c.i > 128 AND d.i BETWEEN 48 AND 57)
    SELECT code, CONVERT(CONVERT(CHAR(code) USING {0}) USING utf8mb4) FROM codes
    WHERE char_length(CONVERT(CHAR(code) USING {0})) = 1
      AND hex(CONVERT(CHAR(code) USING {0})) = hex(CHAR(code)))";

void AppendCodePoint(uint32_t code, std::string& out) {
  if (code > 0x10FFFF) code = '?';
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>(more == 0 ? code : 0xFF80 >> more | code >> 6 * more);
  for (int i = more - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
}

void ConvertUnicode(Charset::Encoding encoding, ByteReader reader, std::string& out) {
  const size_t unit = encoding == Charset::kUtf32 ? 4 : 2;
  const auto take = [&] {
    return static_cast<uint32_t>(encoding == Charset::kUtf16Le ? TakeLittle(reader, unit)
                                                               : TakeBig(reader, unit));
  };
  const bool has_pairs = encoding == Charset::kUtf16 || encoding == Charset::kUtf16Le;
  while (!reader.done()) {
    uint32_t code = take();
    if (has_pairs && (code & 0xFC00) == 0xD800)
      code = 0x10000 + ((code & 0x3FF) << 10 | (take() & 0x3FF));
    AppendCodePoint(code, out);
  }
}

// Returns the size of the first character, or 0 if it is a single byte.
size_t ConvertSequence(const Charset& charset, std::string_view bytes, std::string& out) {
  const auto at = [&](size_t i) { return static_cast<uint8_t>(bytes[i]); };
  uint32_t code = at(0);
  for (size_t size = 2; size <= std::min<size_t>(4, bytes.size()); ++size) {
    code = code << 8 | at(size - 1);
    if (const auto found = charset.multiple.find(code); found != charset.multiple.end()) {
      out += found->second;
      return size;
    }
  }
  if (charset.encoding != Charset::kGb18030 || bytes.size() < 4 || !IsDigit(bytes[1])) return 0;
  // The planes beyond the first follow in order, from the sequence 90 30 81 30.
  const int index = (((at(0) - 0x90) * 10 + at(1) - '0') * 126 + at(2) - 0x81) * 10 + at(3) - '0';
  AppendCodePoint(index >= 0 ? 0x10000 + index : '?', out);
  return 4;
}

class ServerCharsets final : public Charsets {
 public:
  explicit ServerCharsets(Access access) : access_(std::move(access)) {}

  std::shared_ptr<const Charset> Named(const std::string& name) override {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<const Charset>& known = charsets_[name];
    return known ? known : known = Fetch(name);
  }

  std::shared_ptr<const Charset> OfCollation(int id) override {
    std::unique_lock lock(mutex_);
    if (!names_.contains(id)) {
      const auto rows = Connection(access_).Query(
          Format("SELECT character_set_name FROM information_schema.collations WHERE id = {}", id));
      // MariaDB does not list its newest collations, which are all for Unicode.
      names_[id] = rows.empty() ? "utf8mb4" : rows[0].at(0);
    }
    const std::string name = names_.at(id);
    lock.unlock();
    return Named(name);
  }

 private:
  std::shared_ptr<const Charset> Fetch(const std::string& name) const {
    const auto charset = std::make_shared<Charset>();
    charset->encoding = ValueByName<Charset::Encoding>(kUnicodeEncodings, name)
                            .value_or(name == "gb18030" ? Charset::kGb18030 : Charset::kTable);
    if (charset->encoding < Charset::kTable) return charset;
    Connection connection(access_);
    const uint64_t longest = ToUnsigned(connection.QueryValue(
        "SELECT maxlen FROM information_schema.character_sets WHERE character_set_name = " +
        TextLiteral(name)));
    charset->single.fill("?");
    for (Connection::Row& row :
         connection.Query(Format(kCharactersQuery, Backquote(name), longest))) {
      const uint64_t code = ToUnsigned(row.at(0));
      (code < charset->single.size() ? charset->single[code] : charset->multiple[code]) =
          std::move(row.at(1));
    }
    charset->keeps_ascii = true;
    for (int c = 0; c < 0x80; ++c)
      charset->keeps_ascii &= charset->single[c] == std::string(1, static_cast<char>(c));
    return charset;
  }

  const Access access_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Charset>> charsets_;
  std::map<int, std::string> names_;  // By the id of a collation.
};

}  // namespace

std::string_view Charset::ToUtf8(std::string_view bytes, std::string& buffer) const {
  const auto is_ascii = [](char c) { return (c & 0x80) == 0; };
  if (encoding == kUtf8 || (keeps_ascii && std::ranges::all_of(bytes, is_ascii))) return bytes;
  buffer.clear();
  if (encoding < kTable) ConvertUnicode(encoding, ByteReader(std::exchange(bytes, {})), buffer);
  while (!bytes.empty()) {
    const size_t size =
        is_ascii(bytes[0]) || multiple.empty() ? 0 : ConvertSequence(*this, bytes, buffer);
    if (size == 0) buffer += single[static_cast<uint8_t>(bytes[0])];
    bytes.remove_prefix(std::max<size_t>(size, 1));
  }
  return buffer;
}

std::shared_ptr<Charsets> Charsets::Of(Access access) {
  return std::make_shared<ServerCharsets>(std::move(access));
}

}  // namespace tarn::connector::mysql
