#include "format/table/schema/literal_text.h"

#include <limits>
#include <utility>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"

namespace tarn::table {
namespace {

template <typename T>
std::optional<Literal> Wrap(const std::optional<T>& value) {
  if (!value) return std::nullopt;
  if constexpr (std::is_floating_point_v<T>) {
    return Literal(double{*value});
  } else if constexpr (std::is_same_v<T, std::string>) {
    return Literal(*value);
  } else {
    return Literal(Int128{*value});
  }
}

std::optional<Literal> InUnits(Int128 nanos, int64_t nanos_per_unit) {
  const Int128 units = nanos / nanos_per_unit;
  constexpr int64_t kInfinity = std::numeric_limits<int64_t>::max();
  if (units * nanos_per_unit != nanos || units >= kInfinity || units <= -kInfinity) {
    return std::nullopt;
  }
  return Literal(units);
}

std::string FormatTemporal(int64_t units, TypeId id) {
  if (id == TypeId::kDate) return FormatDate(units);
  if (id == TypeId::kTime) return FormatTimeOfDay(units, false);
  return FormatTimestamp(units, id == TypeId::kTimestampNs || id == TypeId::kTimestampTzNs,
                         id == TypeId::kTimestampTz || id == TypeId::kTimestampTzNs);
}

}  // namespace

std::optional<Literal> TimestampToLiteral(const Timestamp& timestamp, TypeId id) {
  const bool zoned = id == TypeId::kTimestampTz || id == TypeId::kTimestampTzNs;
  if (timestamp.has_offset && !zoned) return std::nullopt;
  const Int128 days = timestamp.nanos / kNanosPerDay;
  if (id == TypeId::kTime ? timestamp.nanos < 0 || days > 0
                          : days <= -INT32_MAX || days >= INT32_MAX)
    return std::nullopt;
  if (id == TypeId::kDate) return InUnits(timestamp.nanos, kNanosPerDay);
  return InUnits(timestamp.nanos, id >= TypeId::kTimestampNs ? 1 : kNanosPerMicro);
}

std::optional<Literal> ParseLiteral(std::string_view text, const Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
      return Wrap(ParseBoolean(text));
    case TypeId::kInt: {
      const auto value = ParseInteger(text);
      const int64_t limit = int64_t{1} << (type.width > 0 ? type.width - 1 : 31);
      return value && *value >= -limit && *value < limit ? Wrap(value) : std::nullopt;
    }
    case TypeId::kLong:
      return Wrap(ParseInteger(text));
    case TypeId::kFloat:
      return Wrap(ParseFloat<float>(text));
    case TypeId::kDouble:
      return Wrap(ParseFloat<double>(text));
    case TypeId::kDecimal:
      return Wrap(ParseDecimal(text, type.width, type.scale));
    case TypeId::kTime: {
      const auto nanos = ParseTimeOfDay(text);
      return nanos ? InUnits(*nanos, kNanosPerMicro) : std::nullopt;
    }
    case TypeId::kDate:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTzNs: {
      const auto timestamp = ParseTimestamp(text);
      return timestamp ? TimestampToLiteral(*timestamp, type.id) : std::nullopt;
    }
    case TypeId::kUuid: {
      std::string digits(text);
      std::erase(digits, '-');
      return digits.size() == 32 ? Wrap(FromHex(digits)) : std::nullopt;
    }
    case TypeId::kString:
    case TypeId::kFixed:
    case TypeId::kBinary:
      return Literal(std::string(text));
    default:
      return std::nullopt;
  }
}

std::string FormatLiteral(const Literal& value, const Type& type) {
  if (const auto* real = std::get_if<double>(&value)) {
    return type.id == TypeId::kFloat ? Format("{}", static_cast<float>(*real))
                                     : Format("{}", *real);
  }
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    return type.id == TypeId::kUuid ? FormatUuid(*bytes) : *bytes;
  }
  const Int128 integer = std::get<Int128>(value);
  if (type.id == TypeId::kBoolean) return integer != 0 ? "true" : "false";
  return type.id >= TypeId::kDate ? FormatTemporal(static_cast<int64_t>(integer), type.id)
                                  : FormatDecimal(integer, type.scale);
}

}  // namespace tarn::table
