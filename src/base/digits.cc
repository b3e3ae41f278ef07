#include "base/digits.h"

#include <array>
#include <charconv>
#include <limits>

#include "base/numbers.h"
#include "base/text.h"

namespace tarn {
namespace {

constexpr size_t kSafeDigits = std::numeric_limits<double>::digits10;
// C's %.17g writes 17 digits, and NumPy's %.18e writes 19.
constexpr size_t kMaxPlainDigits = std::numeric_limits<double>::max_digits10;
constexpr size_t kMaxScientificDigits = 19;

// The significant digits of a decimal number. Only the first 32 are kept, which is enough to show
// that the number is too long for a double.
class Digits {
 public:
  explicit Digits(std::string_view number) {
    size_t count = 0;
    for (const char c : number) {
      if (c == 'e' || c == 'E') break;
      if (!IsDigit(c) || (c == '0' && count == 0)) continue;
      if (count < digits_.size()) digits_[count++] = c;
      if (c != '0') size_ = count;
    }
  }

  // The digits of `value`, printed with the given precision or else in its shortest form.
  template <typename... Precision>
  static Digits Of(double value, Precision... precision) {
    std::array<char, 32> text{};
    const char* end = std::to_chars(text.data(), text.data() + text.size(), value,
                                    std::chars_format::scientific, precision...)
                          .ptr;
    return Digits({text.data(), end});
  }

  std::string_view text() const { return {digits_.data(), size_}; }

 private:
  std::array<char, 32> digits_{};
  size_t size_ = 0;
};

}  // namespace

bool SurvivesDouble(std::string_view number) {
  if (number.size() <= kSafeDigits) return true;
  const Digits digits(number);
  if (digits.text().size() <= kSafeDigits) return true;
  const std::optional<double> value = ParseFloat<double>(number);
  return value && Digits::Of(*value).text() == digits.text();
}

bool IsRoundedByDouble(std::string_view number) {
  if (SurvivesDouble(number)) return false;
  const std::optional<double> value = ParseFloat<double>(number);
  const Digits digits(number);
  const size_t count = digits.text().size();
  const bool is_scientific = number.find_first_of("eE") != std::string_view::npos;
  return !value || count > (is_scientific ? kMaxScientificDigits : kMaxPlainDigits) ||
         Digits::Of(*value, static_cast<int>(count) - 1).text() != digits.text();
}

}  // namespace tarn
