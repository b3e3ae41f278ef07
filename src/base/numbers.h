#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"

// Converts between numbers and text. Parsing is strict: each Parse function reads all of its input
// without loss, or returns nothing.
namespace tarn {

// Reads digits after an optional sign, with no fraction, exponent or base prefix.
std::optional<int64_t> ParseInteger(std::string_view text);

// Returns the unscaled value of a DECIMAL(precision, scale). The text may have an exponent. A
// number that would have to be rounded is refused.
std::optional<Int128> ParseDecimal(std::string_view text, int precision, int scale);

// The nearest value of type T, which is float or double. Overflow is refused, and so is a whole
// number that T cannot hold exactly.
template <typename T>
std::optional<T> ParseFloat(std::string_view text);

// Reads true/false, t/f, yes/no, y/n, on/off or 1/0, in upper or lower case.
std::optional<bool> ParseBoolean(std::string_view text);

// A whole number of some unit.
struct Quantity {
  int64_t count = 0;
  std::string unit;  // In lower case. It may be empty.
};

// Reads digits, and takes whatever follows them for the unit, as in "5s" or "2 Hours".
std::optional<Quantity> ParseQuantity(std::string_view text);

// Reads a number of bytes, such as "4096", "512MB", "2g" or "4 GiB". A kB is 1,000 bytes, and a KiB
// is 1,024.
std::optional<int64_t> ParseSize(std::string_view text);

// `exponent` must be from 0 to 38.
Int128 PowerOfTen(int exponent);

// The fewest bytes that hold every decimal of `precision` digits, in two's complement.
int BytesOfDecimal(int precision);

// Prints a decimal with `scale` digits after the point.
std::string FormatDecimal(Int128 unscaled, int scale);

// Like FormatDecimal, for an unscaled value in big-endian two's complement of any length up to
// limits::kDecimalBytes.
std::string FormatBigDecimal(std::string_view unscaled, int64_t scale);

}  // namespace tarn
