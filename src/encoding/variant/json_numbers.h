#pragma once

#include "base/text.h"
#include "encoding/variant/encoder.h"

namespace tarn::variant {

// Encodes the JSON number at `start` as an integer or a decimal, stopping before any exponent, and
// returns the end of the text that was read. Returns null if the number is malformed, or has too
// many digits to be kept exactly. A byte that is not a digit must follow the number.
template <typename Unsigned = uint64_t>
const char* AddExactNumber(const char* start, Encoder& out) {
  constexpr bool kIsWide = sizeof(Unsigned) > sizeof(uint64_t);
  constexpr int kNarrowDigits = 18;
  const bool negative = *start == '-';
  const char* at = negative ? start + 1 : start;
  Unsigned size = 0;
  int64_t significant = 0;
  const auto take_digits = [&] {
    const char* first = at;
    for (; IsDigit(*at); ++at) {
      size = size * 10 + (*at - '0');
      if constexpr (kIsWide) significant += significant > 0 || *at != '0' ? 1 : 0;
    }
    return at - first;
  };
  const int64_t whole = take_digits();
  if (whole == 0 || (whole > 1 && at[-whole] == '0')) return nullptr;
  int64_t scale = 0;
  if (*at == '.') {
    ++at;
    scale = take_digits();
    if (scale == 0) return nullptr;
  }
  if constexpr (!kIsWide) {
    if (whole + scale > kNarrowDigits) return AddExactNumber<UInt128>(start, out);
  }
  if (significant > kDecimalDigits || scale > kDecimalDigits) return nullptr;

  const Int128 value = negative ? -static_cast<Int128>(size) : static_cast<Int128>(size);
  if (scale == 0 && value >= INT64_MIN && value <= INT64_MAX) {
    out.Integer(static_cast<int64_t>(value));
  } else {
    out.Decimal({value, static_cast<int>(scale)});
  }
  return at;
}

}  // namespace tarn::variant
