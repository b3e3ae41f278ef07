#include "engine/spark/values/unicode.h"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/stringoptions.h>
#include <unicode/utf8.h>

#include "base/error.h"
#include "base/text.h"

namespace tarn::spark {
namespace {

// `map` calls one of ICU's mappings, which are the ones that Spark uses.
std::string MapCase(std::string_view text, const auto& map) {
  std::string mapped;
  icu::StringByteSink sink(&mapped, static_cast<int32_t>(text.size()));
  UErrorCode status = U_ZERO_ERROR;
  map(sink, status);
  if (U_FAILURE(status) != 0)
    Fail(sqlstate::kBadData, "The case of '{}' cannot be changed: {}", Excerpt(text),
         u_errorName(status));
  return mapped;
}

}  // namespace

std::string_view TakeCharacter(std::string_view& text) {
  size_t size = 1;
  while (size < text.size() && IsContinuationByte(text[size])) ++size;
  return std::exchange(text, text.substr(size)).substr(0, size);
}

int32_t CodePointOf(std::string_view text) {
  int32_t code_point = 0;
  size_t position = 0;
  U8_NEXT_UNSAFE(text, position, code_point);
  return code_point;
}

void AppendCodePoint(int32_t code_point, std::string& text) {
  size_t position = text.size();
  text.resize(position + U8_LENGTH(code_point));
  U8_APPEND_UNSAFE(text, position, code_point);
}

int32_t JoinSurrogates(int32_t high, int32_t low) {
  const bool is_pair = high >> 10 == 0xD800 >> 10 && low >> 10 == 0xDC00 >> 10;
  return is_pair ? 0x10000 + ((high & 0x3FF) << 10) + (low & 0x3FF) : 0;
}

int64_t CountCharacters(std::string_view text) {
  return std::ssize(text) - std::ranges::count_if(text, IsContinuationByte);
}

std::string_view SkipCharacters(std::string_view text, int64_t count) {
  return text.substr(FirstCharacters(text, std::max<int64_t>(count, 0)).size());
}

std::string ToUpper(std::string_view text) {
  return MapCase(text, [&](icu::ByteSink& sink, UErrorCode& status) {
    icu::CaseMap::utf8ToUpper("", 0, text, sink, nullptr, status);
  });
}

std::string ToLower(std::string_view text) {
  return MapCase(text, [&](icu::ByteSink& sink, UErrorCode& status) {
    icu::CaseMap::utf8ToLower("", 0, text, sink, nullptr, status);
  });
}

std::string ToTitle(std::string_view text) {
  std::vector<std::string> words = Split(text, ' ');
  for (std::string& word : words) {
    word = MapCase(word, [&](icu::ByteSink& sink, UErrorCode& status) {
      icu::CaseMap::utf8ToTitle("", U_TITLECASE_WHOLE_STRING | U_TITLECASE_NO_BREAK_ADJUSTMENT,
                                nullptr, word, sink, nullptr, status);
    });
  }
  return Join(words, " ");
}

}  // namespace tarn::spark
