#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// String helpers: case folding, UTF-8, text encodings of bytes, and phrases for messages.
namespace tarn {

// Case is folded for ASCII only, as DuckDB does for identifiers.
std::string Lower(std::string_view text);
bool EqualsFolded(std::string_view a, std::string_view b);
// Whether `word` is one of `words`, ignoring case.
bool IsAmong(std::string_view word, std::initializer_list<std::string_view> words);

std::string Join(std::span<const std::string> parts, std::string_view separator);
// Keeps empty parts, so the result always has at least one part.
std::vector<std::string> Split(std::string_view text, char separator);
std::string_view Trim(std::string_view text);
constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool HasControlCharacter(std::string_view text);

bool IsUtf8(std::string_view bytes);

// Whether `byte` continues a UTF-8 character, rather than starting one.
constexpr bool IsContinuationByte(char byte) { return (byte & 0xC0) == 0x80; }
// The first `count` code points of `utf8`.
std::string_view FirstCharacters(std::string_view utf8, size_t count);

std::string ToHex(std::string_view bytes);
std::optional<std::string> FromHex(std::string_view text);
// Decodes each %HH. A % that is not followed by two hex digits is kept.
std::string PercentDecode(std::string_view text);
// These two functions use the standard base64 alphabet, with padding.
std::string ToBase64(std::string_view bytes);
std::optional<std::string> FromBase64(std::string_view text);
// The usual text of a UUID's 16 bytes.
std::string FormatUuid(std::string_view bytes);

// A count with its noun, as in "1 row" or "2 rows".
std::string Count(size_t count, std::string_view noun);

// `text` made fit for a message: short, on one line, and valid UTF-8.
std::string Excerpt(std::string_view text);

// `bytes` unchanged if they are UTF-8, or else an excerpt of them.
std::string TextOrExcerpt(std::string_view bytes);

// All of `bytes`, with \xHH in place of each byte that is not part of a UTF-8 character.
std::string AsText(std::string_view bytes);

// `text` with a * for each character of a password in a URI, or in an option called 'password'.
std::string HidePasswords(std::string text);

// The index of `name` in `names`, ignoring case. An exact match wins. Fails if there is no exact
// match and several names differ from `name` only in case.
std::optional<size_t> FindName(std::span<const std::string> names, std::string_view name);

// " Did you mean 'x'?" for the nearest of `names`, or an empty string if no name is near.
std::string Suggest(std::span<const std::string> names, std::string_view name);

}  // namespace tarn
