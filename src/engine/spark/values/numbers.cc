#include "engine/spark/values/numbers.h"

#include <charconv>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "engine/spark/values/types.h"

namespace tarn::spark {
namespace {

// Ten to this power is the largest that an Int256 holds.
constexpr int kWideDigits = 76;

const Int256& WidePower(int64_t exponent) {
  static const auto kPowers = [] {
    std::array<Int256, kWideDigits + 1> powers = {1};
    for (size_t i = 1; i < powers.size(); ++i) powers.at(i) = powers.at(i - 1) * 10;
    return powers;
  }();
  return kPowers.at(exponent);
}

template <typename T>
T Magnitude(T number) {
  return number < 0 ? -number : number;
}

template <typename T>
T RoundedQuotient(T dividend, T divisor, Rounding rounding) {
  const T quotient = dividend / divisor;
  const T rest = Magnitude<T>(dividend - quotient * divisor);
  const bool is_negative = (dividend < 0) != (divisor < 0);
  const T lack = Magnitude(divisor) - rest;
  const bool goes_away =
      rest != 0 && (rounding == Rounding::kHalfUp ? rest >= lack
                    : rounding == Rounding::kHalfEven
                        ? rest > lack || (rest == lack && (quotient & 1) != 0)
                        : rounding == (is_negative ? Rounding::kFloor : Rounding::kCeiling));
  return goes_away ? quotient + (is_negative ? -1 : 1) : quotient;
}

// A division takes many times longer in each wider type.
Int256 Quotient(Int256 dividend, Int256 divisor, Rounding rounding) {
  const Int256 bits = Magnitude(dividend) | Magnitude(divisor);
  if (bits >> 63 == 0) return RoundedQuotient<int64_t>(dividend, divisor, rounding);
  if (bits >> 127 == 0) return RoundedQuotient<Int128>(dividend, divisor, rounding);
  return RoundedQuotient(dividend, divisor, rounding);
}

std::optional<Int256> Shifted(Int256 number, int64_t digits) {
  if (number == 0 || digits == 0) return number;
  if (digits > kWideDigits || Magnitude(number) >= WidePower(kWideDigits - digits))
    return std::nullopt;
  return number * WidePower(digits);
}

std::optional<Int128> Within(std::optional<Int256> number, int precision) {
  if (!number || Magnitude(*number) >= WidePower(precision)) return std::nullopt;
  return static_cast<Int128>(*number);
}

// Returns whether `text` started with a minus.
bool TakeSign(std::string_view& text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  return is_negative;
}

// The shortest digits that identify a positive number, and the exponent of the first digit.
template <typename T>
std::pair<std::string, int> ShortestDigits(T number) {
  std::array<char, 32> buffer{};
  char* const first = buffer.data();
  char* const last = first + buffer.size();
  char* end = std::to_chars(first, last, number, std::chars_format::scientific).ptr;
  // Java prints at least two digits, and chooses the nearest two.
  if (buffer[1] != '.')
    end = std::to_chars(first, last, number, std::chars_format::scientific, 1).ptr;
  const std::string_view text(first, end);
  const size_t mark = text.find('e');
  std::string digits = text[0] + std::string(text.substr(2, mark - 2));
  if (digits.ends_with('0')) digits.pop_back();
  return {std::move(digits), ParseInteger(text.substr(mark + 1)).value()};
}

}  // namespace

std::optional<Int128> Scaled::To(int precision, int64_t new_scale, Rounding rounding) const {
  if (new_scale >= scale) return Within(Shifted(unscaled, new_scale - scale), precision);
  // A number that loses all its digits rounds as any tiny number of its sign does.
  const bool is_tiny = scale - new_scale > kWideDigits;
  return Within(is_tiny ? Quotient(int{unscaled > 0} - int{unscaled < 0}, 10, rounding)
                        : Quotient(unscaled, WidePower(scale - new_scale), rounding),
                precision);
}

template <typename T>
T Scaled::ToReal() const {
  // A division of two exact values is rounded correctly.
  constexpr int kExactPowers = std::is_same_v<T, float> ? 10 : 18;
  if (Magnitude(unscaled) >> std::numeric_limits<T>::digits == 0 && scale >= 0 &&
      scale <= kExactPowers) {
    return static_cast<T>(static_cast<int64_t>(unscaled)) /
           static_cast<T>(static_cast<int64_t>(WidePower(scale)));
  }
  return ReadReal<T>(Format("{}e{}", static_cast<Int128>(unscaled), -scale)).value();
}
template float Scaled::ToReal<float>() const;
template double Scaled::ToReal<double>() const;

Scaled DigitsOf(double number) {
  const auto [digits, exponent] = ShortestDigits(std::abs(number));
  const int64_t whole = ParseInteger(digits).value();
  return {.unscaled = number < 0 ? -whole : whole, .scale = std::ssize(digits) - 1 - exponent};
}

std::optional<Int128> Divide(const Scaled& dividend, const Scaled& divisor, int precision,
                             int scale, Rounding rounding) {
  const int64_t shift = scale + divisor.scale - dividend.scale;
  const std::optional<Int256> top = Shifted(dividend.unscaled, std::max<int64_t>(shift, 0));
  if (!top) return std::nullopt;
  const Int256 bottom = Shifted(divisor.unscaled, std::max<int64_t>(-shift, 0)).value();
  return Within(Quotient(*top, bottom, rounding), precision);
}

Int256 Remainder(Int256 dividend, Int256 divisor) {
  return dividend - Quotient(dividend, divisor, Rounding::kDown) * divisor;
}

std::pair<Int256, Int256> Align(const Scaled& left, const Scaled& right) {
  const int64_t scale = std::max(left.scale, right.scale);
  return {Shifted(left.unscaled, scale - left.scale).value(),
          Shifted(right.unscaled, scale - right.scale).value()};
}

bool Fits(Int128 number, const LogicalType& type) {
  const Int128 rest = number >> (8 * dd::GetTypeIdSize(type.InternalType()) - 1);
  return rest == 0 || rest == -1;
}

std::string_view TrimBlanks(std::string_view text) {
  const auto is_blank = [](unsigned char byte) { return byte <= ' ' || byte == 0x7F; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<Scaled> ReadDecimal(std::string_view text) {
  constexpr int kKeptDigits = 60;
  const bool is_negative = TakeSign(text);
  Scaled number{};
  if (const size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    const std::optional<int64_t> exponent = ParseInteger(text.substr(mark + 1));
    if (!exponent || !std::in_range<int32_t>(*exponent)) return std::nullopt;
    number.scale = -*exponent;
    text = text.substr(0, mark);
  }
  if (text.empty() || text == ".") return std::nullopt;
  bool has_point = false;
  for (const char c : text) {
    if (c == '.' && !std::exchange(has_point, true)) continue;
    if (!IsDigit(c)) return std::nullopt;
    const bool is_kept = number.unscaled < WidePower(kKeptDigits);
    // The lowest bit records that a dropped digit was not zero.
    number.unscaled = is_kept ? number.unscaled * 10 + (c - '0') : number.unscaled | int{c != '0'};
    number.scale += int{has_point} - int{!is_kept};
  }
  if (is_negative) number.unscaled = -number.unscaled;
  return number;
}

template <typename T>
std::optional<T> ReadReal(std::string_view text) {
  if (EqualsFolded(text, "nan")) return std::numeric_limits<T>::quiet_NaN();
  const T sign = TakeSign(text) ? -1 : 1;
  if (text.empty() || (!IsDigit(text[0]) && text[0] != '.')) {
    if (text == "NaN") return std::numeric_limits<T>::quiet_NaN();
    if (IsAmong(text, {"inf", "infinity"})) return sign * std::numeric_limits<T>::infinity();
    return std::nullopt;
  }
  if (std::string_view("dDfF").find(text.back()) != std::string_view::npos) text.remove_suffix(1);
  const bool is_hex =
      EqualsFolded(text.substr(0, 2), "0x") && text.find_first_of("pP") != std::string_view::npos;
  T number = 0;
  const auto [end, error] =
      std::from_chars(text.begin() + (is_hex ? 2 : 0), text.end(), number,
                      is_hex ? std::chars_format::hex : std::chars_format::general);
  if (end != text.end()) return std::nullopt;
  // from_chars does not say whether a number is too large or too small.
  if (error == std::errc::result_out_of_range)
    number = std::strtod(std::string(text).c_str(), nullptr) > 1 ? INFINITY : 0;
  return sign * number;
}
template std::optional<float> ReadReal(std::string_view);
template std::optional<double> ReadReal(std::string_view);

template <typename T>
std::string PrintReal(T number) {
  if (std::isnan(number)) return "NaN";
  const char* sign = std::signbit(number) ? "-" : "";
  if (std::isinf(number)) return Format("{}Infinity", sign);
  auto [digits, exponent] = ShortestDigits(std::abs(number));
  const bool is_plain = exponent >= -3 && exponent < 7;
  if (is_plain && exponent < 0) digits.insert(0, -exponent, '0');
  const size_t whole = is_plain ? std::max(exponent, 0) + 1 : 1;
  if (digits.size() <= whole) digits.resize(whole + 1, '0');
  digits.insert(whole, ".");
  return is_plain ? sign + digits : Format("{}{}E{}", sign, digits, exponent);
}
template std::string PrintReal(float);
template std::string PrintReal(double);

}  // namespace tarn::spark
