#include "connector/mysql/values/real_text.h"

#include <charconv>
#include <cmath>

namespace tarn::connector::mysql {

template <typename T>
void AppendReal(T value, std::string& out) {
  char buffer[64];
  const auto print = [&](std::chars_format format) {
    return std::string_view(buffer, std::to_chars(buffer, std::end(buffer), value, format).ptr);
  };
  const T size = std::abs(value);
  const bool has_fraction = size != std::floor(size);
  if (size == 0 || !std::isfinite(size) || (size >= T(1e-15) && (size < T(1e15) || has_fraction))) {
    out += print(std::chars_format::fixed);
    return;
  }
  // MySQL writes an exponent with no plus sign.
  for (const char c : print(std::chars_format::scientific)) {
    if (c != '+') out += c;
  }
}

template void AppendReal(float value, std::string& out);
template void AppendReal(double value, std::string& out);

}  // namespace tarn::connector::mysql
