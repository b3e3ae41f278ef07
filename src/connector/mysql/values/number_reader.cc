#include "connector/mysql/values/number_reader.h"

#include <bit>
#include <cmath>

#include "base/numbers.h"
#include "connector/mysql/values/scalars.h"

namespace tarn::connector::mysql {
namespace {

constexpr int kDigitsOfInt64 = 18;

// Returns the largest unscaled value of a type that has `scale` digits after the point, or 0 for
// any other type.
int64_t MaxOfExactType(const table::Type& type, int scale) {
  if (type.id == table::TypeId::kDecimal && type.scale == scale)
    return static_cast<int64_t>(std::min<Int128>(PowerOfTen(type.width) - 1, INT64_MAX));
  if (scale != 0) return 0;
  return type.id == table::TypeId::kInt    ? INT32_MAX
         : type.id == table::TypeId::kLong ? INT64_MAX
                                           : 0;
}

std::optional<int64_t> BitsOfReal(double value) {
  return std::isfinite(value) ? std::optional(std::bit_cast<int64_t>(value)) : std::nullopt;
}

}  // namespace

std::optional<NumberReader> NumberReader::For(const ColumnFormat& format, bool is_unsigned,
                                              const table::Type& type) {
  using Type = ColumnFormat::Type;
  using table::TypeId;
  const auto reader_if = [&](bool is_stored, Kind kind, int64_t max = INT64_MAX) {
    return is_stored && max > 0 ? std::optional(NumberReader(format, kind, max)) : std::nullopt;
  };
  switch (format.type) {
    case Type::kTiny:
    case Type::kShort:
    case Type::kInt24:
    case Type::kLong:
    case Type::kLongLong:
      return reader_if(true, is_unsigned ? kUnsigned : kSigned, MaxOfExactType(type, 0));
    case Type::kDecimal:
      return reader_if(format.precision <= kDigitsOfInt64, kDecimal,
                       MaxOfExactType(type, format.scale));
    case Type::kFloat:
      return reader_if(type.id == TypeId::kFloat, kFloat);
    case Type::kDouble:
      return reader_if(type.id == TypeId::kDouble, kDouble);
    case Type::kDate:
      return reader_if(type.id == TypeId::kDate, kDate);
    case Type::kDatetime:
    case Type::kTimestamp:
      return reader_if(type.id == TypeId::kTimestamp || type.id == TypeId::kTimestampTz, kInstant);
    default:
      return std::nullopt;
  }
}

std::optional<int64_t> NumberReader::Read(std::string_view bytes) const {
  const auto if_it_fits = [&](int64_t value, int64_t min) {
    return value >= min && value <= max_ ? std::optional(value) : std::nullopt;
  };
  switch (kind_) {
    case kSigned:
      return if_it_fits(ReadInteger(bytes, /*is_unsigned=*/false), -max_);
    case kUnsigned:
      return if_it_fits(ReadInteger(bytes, /*is_unsigned=*/true), 0);
    case kDecimal:
      return if_it_fits(ReadDecimal(bytes, format_->precision, format_->scale), -max_);
    case kFloat:
      return BitsOfReal(ByteReader(bytes).Little<float>());
    case kDouble:
      return BitsOfReal(ByteReader(bytes).Little<double>());
    case kDate:
      return ReadDays(bytes);
    case kInstant:
      return ReadMicros(*format_, bytes);
  }
  return std::nullopt;
}

}  // namespace tarn::connector::mysql
