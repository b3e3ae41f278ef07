#include "table/literal_text.h"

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

std::optional<Literal> ParseMomentAs(std::string_view text, TypeId id) {
  const auto moment = ParseMoment(text);
  const bool zoned = id == TypeId::kTimestampTz || id == TypeId::kTimestampTzNs;
  if (!moment || (moment->has_offset && !zoned)) return std::nullopt;
  if (id == TypeId::kDate) return InUnits(moment->nanos, kNanosPerDay);
  const bool micros = id == TypeId::kTimestamp || id == TypeId::kTimestampTz;
  return InUnits(moment->nanos, micros ? kNanosPerMicro : 1);
}

std::string FormatDecimal(Int128 unscaled, int scale) {
  std::string digits = Format("{:0{}}", unscaled < 0 ? -unscaled : unscaled, scale + 1);
  if (scale > 0) digits.insert(digits.size() - scale, ".");
  return unscaled < 0 ? "-" + digits : digits;
}

std::string FormatMoment(Int128 units, TypeId id) {
  const bool nanos = id == TypeId::kTimestampNs || id == TypeId::kTimestampTzNs;
  const int64_t per_second = nanos ? kNanosPerSecond : kNanosPerSecond / kNanosPerMicro;
  const int64_t per_day = id == TypeId::kDate ? 1 : 86'400 * per_second;
  const auto rest = static_cast<int64_t>((units % per_day + per_day) % per_day);
  const int64_t second = rest / per_second;
  std::string time = Format("{:02}:{:02}:{:02}.{:0{}}", second / 3600, second / 60 % 60,
                            second % 60, rest % per_second, nanos ? 9 : 6);
  if (id == TypeId::kTime) return time;
  const CivilDate day = CivilFromDays(static_cast<int64_t>((units - rest) / per_day));
  std::string date = Format("{:04}-{:02}-{:02}", day.year, day.month, day.day);
  if (id == TypeId::kDate) return date;
  const bool zoned = id == TypeId::kTimestampTz || id == TypeId::kTimestampTzNs;
  return Format("{}T{}{}", date, time, zoned ? "+00:00" : "");
}

}  // namespace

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
    case TypeId::kTimestampTzNs:
      return ParseMomentAs(text, type.id);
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
    if (type.id != TypeId::kUuid) return *bytes;
    std::string text = ToHex(*bytes);
    for (const size_t dash : {8, 13, 18, 23}) text.insert(dash, "-");
    return text;
  }
  const Int128 integer = std::get<Int128>(value);
  if (type.id == TypeId::kBoolean) return integer != 0 ? "true" : "false";
  return type.id >= TypeId::kDate ? FormatMoment(integer, type.id)
                                  : FormatDecimal(integer, type.scale);
}

}  // namespace tarn::table
