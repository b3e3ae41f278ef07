#include "encoding/variant/value.h"

#include "base/limits.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"

namespace tarn::variant {

void FailMalformed(std::string_view cause) {
  throw MalformedVariant(sqlstate::kBadParameter,
                         Format("{}: {}", MalformedVariant::kOpening, cause));
}

void FailRepeated(std::string_view key) {
  FailMalformed(Format("the key '{}' is given twice", Excerpt(key)));
}

void Depth::FailDeep() const {
  Fail(sqlstate::kLimit,
       "A variant nests deeper than {} levels. SET variant_max_depth allows up to {}.", limit_,
       limits::kMaxVariantDepth);
}

VariantMetadata::VariantMetadata(std::string_view bytes) {
  if (bytes.empty()) FailMalformed("the metadata is empty");
  const auto header = static_cast<uint8_t>(bytes[0]);
  if ((header & 0xF) != 1) FailMalformed(Format("its version is {}, not 1", header & 0xF));
  // The specification's own examples leave out an empty dictionary's one offset.
  if (bytes.size() == 2 && bytes[1] == 0) bytes = kNoKeys;

  const size_t width = (static_cast<uint8_t>(bytes[0]) >> 6) + 1;
  if (bytes.size() <= width) FailMalformed("the metadata is cut short");
  size_ = UintArray{bytes.data() + 1, width}[0];
  const size_t keys_at = 1 + (size_ + size_t{2}) * width;
  offsets_ = {bytes.data() + 1 + width, width};
  if (keys_at > bytes.size() || offsets_[size_] > bytes.size() - keys_at) {
    FailMalformed("the metadata is cut short");
  }
  keys_ = {bytes.data() + keys_at, offsets_[size_]};
  bytes_ = bytes.substr(0, keys_at + keys_.size());
}

void Value::FailUnknown(int id) { FailMalformed(Format("no type has the id {}", id)); }

int64_t Value::AsInteger() const {
  switch (bytes_.size() - 1) {
    case 1:
      return Load<int8_t>(bytes_, 1);
    case 2:
      return Load<int16_t>(bytes_, 1);
    case 4:
      return Load<int32_t>(bytes_, 1);
    default: {
      const auto units = Load<int64_t>(bytes_, 1);
      if (kind_ == VariantKind::kTime && (units < 0 || units >= kNanosPerDay / kNanosPerMicro)) {
        FailMalformed("a time lies outside the day");
      }
      return units;
    }
  }
}

Decimal Value::AsDecimal() const {
  if (is_integer()) return {AsInteger(), 0};
  const int scale = Load<uint8_t>(bytes_, 1);
  if (scale > kDecimalDigits) FailMalformed("a decimal's scale is over 38");
  if (kind_ == VariantKind::kDecimal4) return {Load<int32_t>(bytes_, 2), scale};
  if (kind_ == VariantKind::kDecimal8) return {Load<int64_t>(bytes_, 2), scale};
  const auto unscaled = Load<Int128>(bytes_, 2);
  const Int128 limit = PowerOfTen(kDecimalDigits);
  if (unscaled >= limit || unscaled <= -limit) FailMalformed("a decimal has over 38 digits");
  return {unscaled, scale};
}

double Value::AsReal() const {
  return kind_ == VariantKind::kFloat ? Load<float>(bytes_, 1) : Load<double>(bytes_, 1);
}

std::string_view Value::AsBytes() const {
  const bool has_length = (bytes_[0] & 3) == kPrimitive && kind_ != VariantKind::kUuid;
  const std::string_view payload = bytes_.substr(has_length ? 5 : 1);
  return kind_ == VariantKind::kString ? CheckedText(payload) : payload;
}

std::string_view CheckedText(std::string_view text) {
  if (!IsUtf8(text)) FailMalformed("a string is not UTF-8");
  return text;
}

}  // namespace tarn::variant
