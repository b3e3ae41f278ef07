#include "base/numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "base/limits.h"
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

  // Zeros are not multiplied in until another digit follows, so trailing zeros cannot overflow.
  Int128 value = 0;
  int64_t digits = 0;
  int64_t zeros = 0;
  bool fraction = false;
  for (const char c : text) {
    if (c == '.' && !fraction) {
      fraction = true;
      continue;
    }
    if (!IsDigit(c)) return std::nullopt;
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

std::optional<Quantity> ParseQuantity(std::string_view text) {
  const size_t digits = std::ranges::find_if_not(text, IsDigit) - text.begin();
  const std::optional<int64_t> count = ParseInteger(text.substr(0, digits));
  if (!count) return std::nullopt;
  return Quantity{.count = *count, .unit = Lower(Trim(text.substr(digits)))};
}

std::optional<int64_t> ParseSize(std::string_view text) {
  const std::optional<Quantity> quantity = ParseQuantity(text);
  if (!quantity) return std::nullopt;
  std::string_view prefix = quantity->unit;
  if (prefix.ends_with('b')) prefix.remove_suffix(1);
  if (prefix.empty()) return quantity->count;
  const bool is_binary = prefix.substr(1) == "i";
  if (prefix.size() > 1 && !is_binary) return std::nullopt;

  int64_t bytes = quantity->count;
  for (const char letter : std::string_view("kmgtpe")) {
    if (__builtin_mul_overflow(bytes, is_binary ? 1'024 : 1'000, &bytes)) break;
    if (letter == prefix[0]) return bytes;
  }
  return std::nullopt;
}

Int128 PowerOfTen(int exponent) {
  static constexpr auto kPowers = [] {
    std::array<Int128, 39> powers = {1};
    for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
    return powers;
  }();
  return kPowers.at(exponent);
}

int BytesOfDecimal(int precision) {
  return static_cast<int>(MinimalBig(PowerOfTen(precision) - 1).size());
}

std::string FormatBigDecimal(std::string_view unscaled, int64_t scale) {
  constexpr auto kMaxScale = static_cast<int64_t>(3 * limits::kDecimalBytes);
  if (unscaled.size() > limits::kDecimalBytes || scale > kMaxScale || scale < -kMaxScale)
    Fail(sqlstate::kLimit, "a decimal is longer than {} bytes", limits::kDecimalBytes);
  const bool is_negative = !unscaled.empty() && (unscaled[0] & 0x80) != 0;
  std::string digits;  // Values from 0 to 9, least significant first.
  const auto multiply_add = [&](int factor, int carry) {
    for (size_t i = 0; i < digits.size() || carry > 0; ++i, carry /= 10) {
      if (i == digits.size()) digits += '\0';
      carry += digits[i] * factor;
      digits[i] = static_cast<char>(carry % 10);
    }
  };
  for (const char byte : unscaled)
    multiply_add(256, static_cast<uint8_t>(is_negative ? ~byte : byte));
  if (is_negative) multiply_add(1, 1);
  if (scale < 0 && !digits.empty()) digits.insert(0, -scale, '\0');
  digits.resize(std::max<int64_t>(std::ssize(digits), std::max<int64_t>(scale, 0) + 1));
  for (char& digit : digits) digit += '0';
  if (scale > 0) digits.insert(scale, ".");
  if (is_negative) digits += '-';
  return {digits.rbegin(), digits.rend()};
}

std::string FormatDecimal(Int128 unscaled, int scale) {
  std::string digits = Format("{:0{}}", unscaled < 0 ? -unscaled : unscaled, scale + 1);
  if (scale > 0) digits.insert(digits.size() - scale, ".");
  return unscaled < 0 ? "-" + digits : digits;
}

}  // namespace tarn
