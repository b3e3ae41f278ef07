#include "encoding/text/local_numbers.h"

#include "base/text.h"

namespace tarn::text {

bool ToPlainNumber(std::string_view text, const Separators& separators, std::string& out) {
  out.clear();
  const auto take_sign = [&] {
    if (!text.starts_with('-') && !text.starts_with('+')) return;
    out += text[0];
    text.remove_prefix(1);
  };
  const auto take_digits = [&] {
    size_t count = 0;
    while (count < text.size() && IsDigit(text[count])) ++count;
    out += text.substr(0, count);
    text.remove_prefix(count);
    return count;
  };
  take_sign();
  const bool is_padded = text.starts_with('0');
  size_t digits = take_digits();
  while (!separators.thousands.empty() && text.starts_with(separators.thousands)) {
    text.remove_prefix(separators.thousands.size());
    if (digits == 0 || digits > 3 || is_padded || take_digits() != 3) return false;
  }
  if (text.starts_with(separators.decimal)) {
    out += '.';
    text.remove_prefix(1);
    digits = take_digits();
  }
  if (digits > 0 && (text.starts_with('e') || text.starts_with('E'))) {
    out += 'e';
    text.remove_prefix(1);
    take_sign();
    digits = take_digits();
  }
  return digits > 0 && text.empty();
}

bool LooksNumeric(std::string_view text) {
  return text.find_first_not_of("0123456789+-.,") == std::string_view::npos &&
         text.find_first_of("0123456789") != std::string_view::npos;
}

}  // namespace tarn::text
