#include "base/text.h"

#include <aws/common/encoding.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdint>
#include <numeric>

#include "base/error.h"

namespace tarn {
namespace {

char Fold(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace = diagonal + (Fold(c) == Fold(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

// The length of the printable UTF-8 character that `text` starts with, or 0.
size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= ' ' && lead != 0x7F ? 1 : 0;
  const std::string_view character = text.substr(0, std::countl_one(lead));
  return IsUtf8(character) ? character.size() : 0;
}

}  // namespace

std::string Lower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), Fold);
  return lower;
}

bool IsAmong(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view one) { return EqualsFolded(word, one); });
}

bool EqualsFolded(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, Fold, Fold);
}

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (c == separator) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

std::string_view Trim(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

bool HasControlCharacter(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return c < ' '; });
}

bool IsUtf8(std::string_view bytes) {
  // Most strings are short ASCII, for which this loop is quicker than calling the validator.
  constexpr size_t kShort = 32;
  if (bytes.size() <= kShort) {
    uint8_t bits = 0;
    for (const char c : bytes) bits |= c;
    if (bits < 0x80) return true;
  }
  return simdjson::validate_utf8(bytes);
}

std::string_view FirstCharacters(std::string_view utf8, size_t count) {
  size_t end = 0;
  for (; count > 0 && end < utf8.size(); --count) {
    ++end;
    while (end < utf8.size() && IsContinuationByte(utf8[end])) ++end;
  }
  return utf8.substr(0, end);
}

std::string ToHex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text(bytes.size() * 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    text[2 * i] = kDigits[static_cast<uint8_t>(bytes[i]) >> 4];
    text[2 * i + 1] = kDigits[bytes[i] & 0xF];
  }
  return text;
}

std::string ToBase64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  const aws_byte_cursor in = aws_byte_cursor_from_array(bytes.data(), bytes.size());
  aws_byte_buf out = aws_byte_buf_from_empty_array(text.data(), text.size());
  if (aws_base64_encode(&in, &out) != AWS_OP_SUCCESS) Fail(sqlstate::kInternal, "base64 failed");
  return text;
}

std::optional<std::string> FromBase64(std::string_view text) {
  // The AWS library refuses stray bits before the padding, so the padding is decoded as zeros. The
  // alphabet is checked here because the library also accepts the URL alphabet, in which a negative
  // number would pass for base64.
  std::string digits(text);
  size_t padding = 0;
  for (; padding < 2 && text.ends_with('='); ++padding) text.remove_suffix(1);
  digits.replace(text.size(), padding, padding, 'A');
  const auto is_digit = [](char c) {
    return IsDigit(c) || (Fold(c) >= 'a' && Fold(c) <= 'z') || c == '+' || c == '/';
  };
  if (digits.size() % 4 != 0 || !std::ranges::all_of(digits, is_digit)) return std::nullopt;

  std::string bytes(digits.size() / 4 * 3, '\0');
  const aws_byte_cursor in = aws_byte_cursor_from_array(digits.data(), digits.size());
  aws_byte_buf out = aws_byte_buf_from_empty_array(bytes.data(), bytes.size());
  if (aws_base64_decode(&in, &out) != AWS_OP_SUCCESS) return std::nullopt;
  bytes.resize(bytes.size() - padding);
  return bytes;
}

std::string PercentDecode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = text[i] == '%' ? FromHex(text.substr(i + 1, 2)) : std::nullopt;
    if (byte && byte->size() == 1) {
      decoded += *byte;
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

std::string FormatUuid(std::string_view bytes) {
  std::string text = ToHex(bytes);
  for (const size_t dash : {8, 13, 18, 23}) text.insert(dash, "-");
  return text;
}

std::optional<std::string> FromHex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (const char* at = text.data(); at != text.data() + text.size(); at += 2) {
    unsigned char byte = 0;
    if (std::from_chars(at, at + 2, byte, 16).ptr != at + 2) return std::nullopt;
    bytes.push_back(static_cast<char>(byte));
  }
  return bytes;
}

std::string Count(size_t count, std::string_view noun) {
  return Format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string Excerpt(std::string_view text) {
  constexpr size_t kBytes = 120;
  std::string excerpt;
  while (!text.empty() && excerpt.size() < kBytes) {
    const size_t length = PrintableLength(text);
    excerpt += length > 0 ? std::string(text.substr(0, length)) : "\\x" + ToHex(text.substr(0, 1));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return text.empty() ? excerpt : excerpt + "...";
}

std::string TextOrExcerpt(std::string_view bytes) {
  return IsUtf8(bytes) ? std::string(bytes) : Excerpt(bytes);
}

std::string AsText(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const size_t length = static_cast<unsigned char>(bytes[0]) < 0x80 ? 1 : PrintableLength(bytes);
    text += length > 0 ? std::string(bytes.substr(0, length)) : "\\x" + ToHex(bytes.substr(0, 1));
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

std::string HidePasswords(std::string text) {
  const auto hide = [&](size_t first, size_t end) {
    end = std::min(end, text.size());
    if (first < end) text.replace(first, end - first, end - first, '*');
  };
  for (size_t at = 0; (at = text.find("://", at)) != text.npos;) {
    at += std::string_view("://").size();
    const std::string_view uri =
        std::string_view(text).substr(at, text.find_first_of("'\n", at) - at);
    const size_t colon = uri.find(':');
    const size_t last_at = uri.rfind('@');
    // Digits and a slash after the colon are a port, and the @ is then in a path.
    const size_t after = uri.find_first_not_of("0123456789", colon + 1);
    const bool is_port = after == uri.npos || (after > colon + 1 && uri[after] == '/');
    if (colon < uri.find('/') && last_at != uri.npos && !is_port)
      hide(at + colon + 1, at + last_at);
    constexpr std::string_view kParameter = "password=";
    for (size_t i = 0; (i = uri.find(kParameter, i)) != uri.npos;) {
      i += kParameter.size();
      hide(at + i, at + std::min(uri.find('&', i), uri.size()));
    }
    at += uri.size();
  }
  constexpr std::string_view kOption = "'password'";
  for (size_t at = 0; (at = text.find(kOption, at)) != text.npos;) {
    at += kOption.size();
    const size_t quote = text.find_first_not_of(" =", at);
    if (quote != text.npos && text[quote] == '\'') hide(quote + 1, text.find('\'', quote + 1));
  }
  return text;
}

std::optional<size_t> FindName(std::span<const std::string> names, std::string_view name) {
  if (const auto exact = std::ranges::find(names, name); exact != names.end()) {
    return exact - names.begin();
  }
  std::optional<size_t> found;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!EqualsFolded(names[i], name)) continue;
    if (found) {
      Fail(sqlstate::kAmbiguousName, "'{}' could mean '{}' or '{}'. Write it in its exact case.",
           name, names[*found], names[i]);
    }
    found = i;
  }
  return found;
}

std::string Suggest(std::span<const std::string> names, std::string_view name) {
  const std::string* nearest = nullptr;
  size_t limit = 2 + name.size() / 3;
  for (const std::string& candidate : names) {
    const size_t distance = EditDistance(candidate, name);
    if (distance < limit && distance < name.size()) {
      limit = distance;
      nearest = &candidate;
    }
  }
  return nearest == nullptr ? "" : Format(" Did you mean '{}'?", *nearest);
}

}  // namespace tarn
