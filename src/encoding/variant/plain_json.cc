#include "encoding/variant/plain_json.h"

#include <bit>

#include "base/text.h"
#include "encoding/variant/json_numbers.h"

namespace tarn::variant {
namespace {

// A recursive-descent parser. Every step stops at the NUL that follows the text, so no step checks
// for the end.
class Scanner {
 public:
  explicit Scanner(Builder& out) : out_(out) {}

  // Each parsing method returns the end of the text that it read, or null if it cannot parse the
  // text.
  [[gnu::always_inline]] const char* AddValue(const char* at, Depth depth) {
    switch (*at) {
      case '"': {
        const char* end = StringEnd(at + 1);
        if (end != nullptr) out_.PaddedString({at + 1, end - 1});
        return end;
      }
      case '{':
        return AddContainer<true>(at + 1, depth.Inside());
      case '[':
        return AddContainer<false>(at + 1, depth.Inside());
      case 't':
        out_.Boolean(true);
        return After(at, "true");
      case 'f':
        out_.Boolean(false);
        return After(at, "false");
      case 'n':
        out_.Null();
        return After(at, "null");
      default:
        return AddExactNumber(at, out_);
    }
  }

  static const char* SkipSpace(const char* at) {
    while (*at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')) ++at;
    return at;
  }

  bool MayHaveMetNonAscii() const { return (seen_ & kOnes * 0x80) != 0; }

 private:
  static constexpr uint64_t kOnes = 0x0101'0101'0101'0101;

  static const char* After(const char* at, std::string_view word) {
    return std::string_view(at, word.size()) == word ? at + word.size() : nullptr;
  }

  // Looks at eight bytes at a time for a quote, a backslash or a control character.
  const char* StringEnd(const char* at) {
    const auto below = [](uint64_t word, uint8_t limit) { return (word - kOnes * limit) & ~word; };
    for (;; at += sizeof(uint64_t)) {
      const auto word = Load<uint64_t>({at, sizeof(uint64_t)}, 0);
      seen_ |= word;
      const uint64_t found = kOnes * 0x80 & (below(word ^ kOnes * '"', 1) |
                                             below(word ^ kOnes * '\\', 1) | below(word, ' '));
      if (found == 0) continue;
      at += std::countr_zero(found) / 8;
      return *at == '"' ? at + 1 : nullptr;
    }
  }

  // Reads a key and the colon after it.
  const char* AddKey(const char* at) {
    const char* end = *at == '"' ? StringEnd(at + 1) : nullptr;
    if (end == nullptr) return nullptr;
    out_.Key({at + 1, end - 1});
    return After(SkipSpace(end), ":");
  }

  template <bool kIsObject>
  const char* AddContainer(const char* at, Depth depth) {
    constexpr char kClose = kIsObject ? '}' : ']';
    const Builder::Mark mark = out_.Begin();
    at = SkipSpace(at);
    for (bool has_more = *at != kClose; has_more;) {
      if constexpr (kIsObject) {
        const size_t expected = out_.ExpectedKey(at);
        at = expected != 0 ? at + expected : AddKey(at);
        if (at == nullptr) return nullptr;
        at = SkipSpace(at);
      } else {
        out_.Element();
      }
      at = AddValue(at, depth);
      if (at == nullptr) return nullptr;
      at = SkipSpace(at);
      has_more = *at == ',';
      if (has_more) at = SkipSpace(at + 1);
    }
    if (*at != kClose) return nullptr;
    if constexpr (kIsObject) return out_.EndObject(mark) ? nullptr : at + 1;
    out_.EndArray(mark);
    return at + 1;
  }

  Builder& out_;
  uint64_t seen_ = 0;  // The bitwise OR of all strings, and of a few bytes after each.
};

}  // namespace

bool AddPlainJson(std::string_view text, Depth depth, Builder& out) {
  Scanner scanner(out);
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a zero follows it
  const char* end = scanner.AddValue(Scanner::SkipSpace(text.data()), depth);
  return end != nullptr && Scanner::SkipSpace(end) == text.data() + text.size() &&
         (!scanner.MayHaveMetNonAscii() || IsUtf8(text));
}

}  // namespace tarn::variant
