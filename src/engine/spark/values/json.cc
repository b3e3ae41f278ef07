#include "engine/spark/values/json.h"

#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "engine/spark/values/numbers.h"
#include "engine/spark/values/unicode.h"

namespace tarn::spark {
namespace {

// Jackson takes a deeper document, or a longer number, for a malformed one.
constexpr int kJacksonLimit = 1000;

constexpr std::string_view kEscapedBytes = "\"\\\b\f\n\r\t";
constexpr std::string_view kEscapeLetters = "\"\\bfnrt";

bool IsJsonSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// Takes uXXXX, and returns -1 if that is not what `text` starts with.
int32_t TakeUtf16Unit(std::string_view& text) {
  uint16_t unit = 0;
  if (text.size() < 5 || text[0] != 'u' ||
      std::from_chars(text.begin() + 1, text.begin() + 5, unit, 16).ptr != text.begin() + 5)
    return -1;
  text.remove_prefix(5);
  return unit;
}

}  // namespace

const JsonNode* JsonReader::Read(std::string_view text) {
  rest_ = text;
  nodes_.clear();
  unescaped_.clear();
  return ReadValue({}, 0) ? nodes_.data() : nullptr;
}

void JsonReader::SkipSpace() {
  while (!rest_.empty() && IsJsonSpace(rest_[0])) rest_.remove_prefix(1);
}

bool JsonReader::Take(char c) {
  if (!rest_.starts_with(c)) return false;
  rest_.remove_prefix(1);
  return true;
}

bool JsonReader::ReadValue(std::string_view key, int depth) {
  SkipSpace();
  const size_t position = nodes_.size();
  const std::string_view start = rest_;
  if (Take('{') || Take('[')) {
    const bool is_object = start[0] == '{';
    nodes_.push_back({.kind = is_object ? JsonNode::kObject : JsonNode::kArray, .key = key});
    if (depth >= kJacksonLimit || !ReadChildren(is_object ? '}' : ']', depth + 1)) return false;
  } else if (rest_.starts_with('"') || rest_.starts_with('\'')) {
    const std::optional<std::string_view> text = ReadString();
    if (!text) return false;
    nodes_.push_back({.kind = JsonNode::kString, .key = key, .text = *text});
  } else {
    const std::optional<JsonNode::Kind> kind = ReadWord(depth == 0);
    const std::string_view word = start.substr(0, start.size() - rest_.size());
    if (!kind || word.size() > kJacksonLimit) return false;
    nodes_.push_back({.kind = *kind, .key = key, .text = word});
  }
  nodes_[position].size = nodes_.size() - position;
  return true;
}

bool JsonReader::ReadChildren(char close, int depth) {
  SkipSpace();
  if (Take(close)) return true;
  do {
    SkipSpace();
    const std::optional<std::string_view> key = close == '}' ? ReadString() : "";
    SkipSpace();
    if (!key || (close == '}' && !Take(':')) || !ReadValue(*key, depth)) return false;
    SkipSpace();
  } while (Take(','));
  return Take(close);
}

std::optional<std::string_view> JsonReader::ReadString() {
  const char quote = rest_.starts_with('\'') && mode_ != kStandard ? '\'' : '"';
  if (!Take(quote)) return std::nullopt;
  std::string* unescaped = nullptr;
  while (true) {
    const auto* const stop = std::ranges::find_if(rest_, [&](char c) {
      return c == quote || c == '\\' || (static_cast<uint8_t>(c) < ' ' && mode_ != kPaths);
    });
    const std::string_view plain(rest_.begin(), stop);
    rest_.remove_prefix(plain.size());
    if (Take(quote)) return unescaped != nullptr ? unescaped->append(plain) : plain;
    if (unescaped == nullptr) unescaped = &unescaped_.emplace_back();
    if (!Take('\\') || !ReadEscape(unescaped->append(plain))) return std::nullopt;
  }
}

bool JsonReader::ReadEscape(std::string& text) {
  if (rest_.empty()) return false;
  const char letter = rest_[0];
  const size_t known = kEscapeLetters.find(letter);
  if (known != std::string_view::npos || letter == '/' || (letter == '\'' && mode_ != kStandard)) {
    text += known != std::string_view::npos ? kEscapedBytes[known] : letter;
    return Take(letter);
  }
  int32_t code_point = TakeUtf16Unit(rest_);
  if (code_point < 0) return false;
  if (IsSurrogate(code_point)) {
    code_point = JoinSurrogates(code_point, Take('\\') ? TakeUtf16Unit(rest_) : 0);
    if (code_point == 0)
      Fail(sqlstate::kUnsupported,
           "The Spark dialect does not read JSON with half a surrogate pair");
  }
  AppendCodePoint(code_point, text);
  return true;
}

std::optional<JsonNode::Kind> JsonReader::ReadWord(bool is_root) {
  const auto take_word = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) {
      const bool matches = rest_.starts_with(word) &&
                           (rest_.size() == word.size() ||
                            std::isalnum(static_cast<unsigned char>(rest_[word.size()])) == 0);
      if (matches) rest_.remove_prefix(word.size());
      return matches;
    });
  };
  const auto take_digits = [&] {
    const size_t count = std::ranges::find_if_not(rest_, IsDigit) - rest_.begin();
    rest_.remove_prefix(count);
    return count;
  };
  if (take_word({"null"})) return JsonNode::kNull;
  if (take_word({"true", "false"})) return JsonNode::kBoolean;
  if (mode_ == kSchemas && take_word({"NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF"}))
    return JsonNode::kFraction;
  Take('-');
  if (Take('0') ? take_digits() > 0 : take_digits() == 0) return std::nullopt;
  const bool has_point = Take('.');
  if (has_point && take_digits() == 0) return std::nullopt;
  const bool has_exponent = Take('e') || Take('E');
  if (has_exponent && !Take('+')) Take('-');
  if ((has_exponent && take_digits() == 0) || (is_root && !rest_.empty() && !IsJsonSpace(rest_[0])))
    return std::nullopt;
  return has_point || has_exponent ? JsonNode::kFraction : JsonNode::kInteger;
}

void AppendQuoted(std::string_view text, std::string& out, bool escapes_pairs) {
  out += '"';
  while (!text.empty()) {
    const std::string_view character = TakeCharacter(text);
    if (const size_t known = kEscapedBytes.find(character[0]); known != std::string_view::npos) {
      out += {'\\', kEscapeLetters[known]};
    } else if (static_cast<uint8_t>(character[0]) < ' ') {
      out += Format("\\u{:04X}", int{character[0]});
    } else if (escapes_pairs && character.size() == 4) {
      const int32_t rest = CodePointOf(character) - 0x10000;
      out += Format("\\u{:X}\\u{:X}", 0xD800 + (rest >> 10), 0xDC00 + (rest & 0x3FF));
    } else {
      out += character;
    }
  }
  out += '"';
}

template <typename T>
void AppendJsonReal(T number, std::string& out) {
  std::isfinite(number) ? void(out += PrintReal(number)) : AppendQuoted(PrintReal(number), out);
}
template void AppendJsonReal(float, std::string&);
template void AppendJsonReal(double, std::string&);

void AppendCopy(const JsonNode& node, std::string& out, bool escapes_pairs) {
  if (node.kind == JsonNode::kString) return AppendQuoted(node.text, out, escapes_pairs);
  if (node.kind == JsonNode::kFraction)
    return AppendJsonReal(ReadReal<double>(node.text).value(), out);
  if (node.kind < JsonNode::kArray) {
    out += node.text == "-0" ? "0" : node.text;
    return;
  }
  const bool is_object = node.kind == JsonNode::kObject;
  out += is_object ? '{' : '[';
  node.ForEach([&](const JsonNode& child) {
    if (&child != &node + 1) out += ',';
    if (is_object) {
      AppendQuoted(child.key, out, escapes_pairs);
      out += ':';
    }
    AppendCopy(child, out, escapes_pairs);
  });
  out += is_object ? '}' : ']';
}

}  // namespace tarn::spark
