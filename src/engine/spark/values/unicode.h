#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Spark's strings are sequences of code points. All text here is valid UTF-8.
namespace tarn::spark {

// Removes the first character from `text`, which must not be empty, and returns that character.
std::string_view TakeCharacter(std::string_view& text);
int32_t CodePointOf(std::string_view text);
void AppendCodePoint(int32_t code_point, std::string& text);
// Joins a pair of UTF-16 surrogates. Returns 0 unless the two units are such a pair.
int32_t JoinSurrogates(int32_t high, int32_t low);
constexpr bool IsSurrogate(int32_t unit) { return unit >= 0xD800 && unit <= 0xDFFF; }

int64_t CountCharacters(std::string_view text);
// The text after its first `count` characters.
std::string_view SkipCharacters(std::string_view text, int64_t count);

// Unicode's full case mappings, under which ß becomes SS, and a word's last Σ becomes ς.
std::string ToUpper(std::string_view text);
std::string ToLower(std::string_view text);
// Makes the first character, and each character after a space, a capital, and the rest small.
std::string ToTitle(std::string_view text);

}  // namespace tarn::spark
