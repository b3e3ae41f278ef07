#pragma once

#include <string>
#include <string_view>

// Numbers as people write them, as in 1.234,5.
namespace tarn::text {

struct Separators {
  char decimal = '.';
  std::string thousands;  // none if empty
};

// Writes the number with a decimal point and no groups. False if `text` is no number with those
// separators, whose groups are of three digits.
bool ToPlainNumber(std::string_view text, const Separators& separators, std::string& out);

// Whether it has a digit, and nothing else but signs and separators.
bool HasOnlyNumberMarks(std::string_view text);

}  // namespace tarn::text
