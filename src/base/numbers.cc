#include "base/numbers.h"

#include <charconv>
#include <cstdlib>

#include "base/text.h"

namespace tarn {
namespace {

template <typename T>
std::optional<T> FromChars(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const char* begin = text.data();
  const auto [stop, error] = std::from_chars(begin, begin + text.size(), value);
  if (error != std::errc() || stop != begin + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::optional<int64_t> ParseInteger(std::string_view text) { return FromChars<int64_t>(text); }

std::optional<Int128> ParseDecimal(std::string_view text, int precision, int scale) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  int64_t shift = scale;
  if (const size_t e = text.find_first_of("eE"); e != std::string_view::npos) {
    const auto exponent = FromChars<int32_t>(text.substr(e + 1));
    if (!exponent) return std::nullopt;
    shift += *exponent;
    text = text.substr(0, e);
  }
  if (text.empty() || text == ".") return std::nullopt;

  // Zeros are held back until a digit follows them, so that trailing ones cannot overflow.
  Int128 value = 0;
  int64_t digits = 0;
  int64_t zeros = 0;
  bool fraction = false;
  for (const char c : text) {
    if (c == '.' && !fraction) {
      fraction = true;
      continue;
    }
    if (c < '0' || c > '9') return std::nullopt;
    if (fraction) --shift;
    if (c == '0') {
      if (value != 0) ++zeros;
      continue;
    }
    digits += zeros + 1;
    if (digits > precision) return std::nullopt;
    value = value * PowerOfTen(static_cast<int>(zeros) + 1) + (c - '0');
    zeros = 0;
  }
  if (value == 0) return 0;
  shift += zeros;
  if (shift < 0 || digits + shift > precision) return std::nullopt;
  value *= PowerOfTen(static_cast<int>(shift));
  return negative ? -value : value;
}

template <typename T>
std::optional<T> ParseFloat(std::string_view text) {
  const std::optional<T> value = FromChars<T>(text);
  if (value && text.find_first_not_of("+-0123456789") == std::string_view::npos) {
    const std::optional<Int128> whole = ParseDecimal(text, 38, 0);
    if (!whole || static_cast<Int128>(*value) != *whole) return std::nullopt;
  }
  return value;
}
template std::optional<float> ParseFloat(std::string_view);
template std::optional<double> ParseFloat(std::string_view);

std::optional<bool> ParseBoolean(std::string_view text) {
  for (const char* word : {"true", "t", "yes", "y", "on", "1"}) {
    if (EqualsFolded(text, word)) return true;
  }
  for (const char* word : {"false", "f", "no", "n", "off", "0"}) {
    if (EqualsFolded(text, word)) return false;
  }
  return std::nullopt;
}

Int128 PowerOfTen(int exponent) {
  Int128 power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

}  // namespace tarn
