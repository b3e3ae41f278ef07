#pragma once

#include "base/bytes.h"
#include "engine/duck/duckdb.h"

// Numbers as Spark and Java read, print and round them.
namespace tarn::spark {

// Holds the product of any two decimals.
using Int256 = _BitInt(256);

enum class Rounding : uint8_t { kHalfUp, kHalfEven, kDown, kFloor, kCeiling };

// The number unscaled / 10^scale. The scale may be negative, and of any size.
struct Scaled {
  // The unscaled value at another scale, or nothing if that has more than `precision` digits.
  std::optional<Int128> To(int precision, int64_t new_scale,
                           Rounding rounding = Rounding::kHalfUp) const;
  // The nearest float or double.
  template <typename T>
  T ToReal() const;

  Int256 unscaled;
  int64_t scale;
};

// The decimal digits that Java prints for a finite double.
Scaled DigitsOf(double number);

// The unscaled quotient as a DECIMAL(precision, scale), or nothing if it does not fit. The divisor
// must not be zero.
std::optional<Int128> Divide(const Scaled& dividend, const Scaled& divisor, int precision,
                             int scale, Rounding rounding = Rounding::kHalfUp);

// The remainder has the sign of the dividend.
Int256 Remainder(Int256 dividend, Int256 divisor);

// Both numbers' unscaled values at the larger of their scales, which must be at most 38.
std::pair<Int256, Int256> Align(const Scaled& left, const Scaled& right);

// Whether `number` is in the range of an integer type.
bool Fits(Int128 number, const LogicalType& type);

// Removes spaces and control characters from both ends, as Spark's casts do.
std::string_view TrimBlanks(std::string_view text);

// These read what Java's BigDecimal and Double do. A long fraction is cut in a way that leaves any
// later rounding to 38 digits exact.
std::optional<Scaled> ReadDecimal(std::string_view text);
template <typename T>
std::optional<T> ReadReal(std::string_view text);

// Prints a float or a double as Java does: 1.0, 0.001, 1.0E7.
template <typename T>
std::string PrintReal(T number);

}  // namespace tarn::spark
