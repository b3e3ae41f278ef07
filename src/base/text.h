#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tarn {

// Case is folded for ASCII only, as DuckDB does for identifiers.
std::string Lower(std::string_view text);
bool EqualsFolded(std::string_view a, std::string_view b);

std::string Join(std::span<const std::string> parts, std::string_view separator);
std::vector<std::string> Split(std::string_view text, char separator);
std::string_view Trim(std::string_view text);
constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool HasControlCharacter(std::string_view text);

bool IsUtf8(std::string_view bytes);

// Whether a byte of UTF-8 text comes after the first of its character.
constexpr bool IsContinuationByte(char byte) { return (byte & 0xC0) == 0x80; }
std::string_view FirstCharacters(std::string_view utf8, size_t count);

std::string ToHex(std::string_view bytes);
std::optional<std::string> FromHex(std::string_view text);
// A % that two hex digits do not follow stays.
std::string PercentDecode(std::string_view text);
// Both use the standard alphabet, with padding.
std::string ToBase64(std::string_view bytes);
std::optional<std::string> FromBase64(std::string_view text);
// The usual text of a UUID's 16 bytes.
std::string FormatUuid(std::string_view bytes);

// "1 row", "2 rows".
std::string Count(size_t count, std::string_view noun);

// `text` made fit for a message: short, on one line, and valid UTF-8.
std::string Excerpt(std::string_view text);

// `bytes` unchanged if they are UTF-8, or else an excerpt of them.
std::string TextOrExcerpt(std::string_view bytes);

// All of `bytes`, with \xHH for each one that is not part of a UTF-8 character.
std::string AsText(std::string_view bytes);

// The position of `name` among `names`. An exact match wins; several inexact ones are an error.
std::optional<size_t> FindName(std::span<const std::string> names, std::string_view name);

// " Did you mean 'x'?" for the nearest of `names`, or nothing if none is near.
std::string Suggest(std::span<const std::string> names, std::string_view name);

}  // namespace tarn
