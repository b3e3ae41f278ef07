#include "format/table/files/bounds.h"

#include <algorithm>

#include "base/text.h"

namespace tarn::table {
namespace {

// The length in bytes of the first `length` characters or bytes.
size_t PrefixBytes(const std::string& bytes, const Type& type, size_t length) {
  return type.id == TypeId::kString ? FirstCharacters(bytes, length).size()
                                    : std::min(bytes.size(), length);
}

}  // namespace

Literal ShortLowerBound(const Literal& value, const Type& type, size_t length) {
  const auto* bytes = std::get_if<std::string>(&value);
  return bytes == nullptr ? value : Literal(bytes->substr(0, PrefixBytes(*bytes, type, length)));
}

Literal ShortUpperBound(const Literal& value, const Type& type, size_t length) {
  const auto* bytes = std::get_if<std::string>(&value);
  if (bytes == nullptr || PrefixBytes(*bytes, type, length) == bytes->size()) return value;
  std::string bound = bytes->substr(0, PrefixBytes(*bytes, type, length));
  // Incrementing a character's last byte keeps UTF-8 valid, unless that byte is the highest ASCII
  // byte or the highest continuation byte.
  const bool text = type.id == TypeId::kString;
  while (!bound.empty()) {
    const auto last = static_cast<uint8_t>(bound.back());
    if (text ? last != 0x7F && last != 0xBF : last != 0xFF) {
      bound.back() = static_cast<char>(last + 1);
      return bound;
    }
    while (text && bound.size() > 1 && IsContinuationByte(bound.back())) bound.pop_back();
    bound.pop_back();
  }
  return {};
}

}  // namespace tarn::table
