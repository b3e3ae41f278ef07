#pragma once

#include <string>

namespace tarn::connector::mysql {

// Appends the shortest text that reads back as `value`, in the notation that MySQL would choose. T
// is float or double.
template <typename T>
void AppendReal(T value, std::string& out);

template <typename T>
std::string RealText(T value) {
  std::string text;
  AppendReal(value, text);
  return text;
}

}  // namespace tarn::connector::mysql
