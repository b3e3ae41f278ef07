#pragma once

#include <string>
#include <string_view>

// Reads numbers that are written with local separators, such as 1.234,5.
namespace tarn::text {

// The decimal separator and the thousands separator of a number format.
struct Separators {
  char decimal = '.';
  std::string thousands;  // Empty if digits are not grouped.
};

// Sets `out` to the number, with a decimal point and no thousands separators. Returns false if
// `text` is not a number with these separators and groups of three digits.
bool ToPlainNumber(std::string_view text, const Separators& separators, std::string& out);

// Whether `text` has a digit, and otherwise only signs, points and commas.
bool LooksNumeric(std::string_view text);

}  // namespace tarn::text
