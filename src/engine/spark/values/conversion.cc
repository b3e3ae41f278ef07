#include "engine/spark/values/conversion.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "engine/duck/variant/vectors.h"
#include "engine/spark/values/json.h"
#include "engine/spark/values/numbers.h"

namespace tarn::spark {

// A value that is not nested, from a vector or from a variant.
struct Converter::Scalar {
  static Scalar Of(const Cell& cell) {
    Scalar scalar{.id = cell.type().id(), .scale = ScaleOf(cell.type())};
    if (cell.type().InternalType() == dd::PhysicalType::VARCHAR) {
      scalar.text = cell.text();
    } else if (scalar.is_real()) {
      scalar.real = cell.real();
    } else {
      scalar.integer = cell.integer();
    }
    return scalar;
  }

  static Scalar Of(const variant::Value& value) {
    using Id = LogicalTypeId;
    using Kind = variant::VariantKind;
    if (value.is_boolean()) return {.id = Id::BOOLEAN, .integer = value.kind() == Kind::kTrue};
    if (value.is_integer()) return {.id = Id::BIGINT, .integer = value.AsInteger()};
    if (value.is_real())
      return {.id = value.kind() == Kind::kFloat ? Id::FLOAT : Id::DOUBLE, .real = value.AsReal()};
    if (value.is_decimal()) {
      auto [unscaled, scale] = value.AsDecimal();
      for (; scale > 0 && unscaled % 10 == 0; --scale) unscaled /= 10;
      return {.id = Id::DECIMAL, .integer = unscaled, .scale = scale};
    }
    switch (value.kind()) {
      case Kind::kString:
        return {.id = Id::VARCHAR, .text = variant::CheckedText(value.AsBytes())};
      case Kind::kBinary:
        return {.id = Id::BLOB, .text = value.AsBytes()};
      case Kind::kUuid:
        return {.id = Id::UUID, .text = value.AsBytes()};
      case Kind::kDate:
        return {.id = Id::DATE, .integer = value.AsInteger()};
      case Kind::kTimestamp:
        return {.id = Id::TIMESTAMP, .integer = value.AsInteger()};
      case Kind::kTimestampTz:
        return {.id = Id::TIMESTAMP_TZ, .integer = value.AsInteger()};
      default:
        Fail(sqlstate::kUnsupported,
             "Spark cannot read a variant that holds a time of day or nanoseconds");
    }
  }

  bool is_real() const { return id == LogicalTypeId::FLOAT || id == LogicalTypeId::DOUBLE; }
  bool is_text() const { return id == LogicalTypeId::VARCHAR; }
  bool is_integer() const { return id >= LogicalTypeId::TINYINT && id <= LogicalTypeId::BIGINT; }
  bool is_number() const { return is_real() || is_integer() || id == LogicalTypeId::DECIMAL; }

  // The value as an exact number. A timestamp counts seconds.
  std::optional<Scaled> ToScaled() const {
    if (is_text()) return ReadDecimal(TrimBlanks(text));
    if (id == LogicalTypeId::TIMESTAMP_TZ) return DigitsOf(static_cast<double>(integer) / kSecond);
    if (is_real()) return std::isfinite(real) ? std::optional(DigitsOf(real)) : std::nullopt;
    if (!is_number() && id != LogicalTypeId::BOOLEAN) return std::nullopt;
    return Scaled{.unscaled = integer, .scale = scale};
  }

  std::optional<Int128> ToInteger() const {
    if (is_text()) return ParseInteger(TrimBlanks(text));
    if (id == LogicalTypeId::TIMESTAMP_TZ) return FloorDivide(integer, kSecond);
    // Java takes the double 2^63 for the largest long.
    if (is_real() && real == 0x1p63) return INT64_MAX;
    if (is_real()) return std::abs(real) <= 0x1p63 ? std::optional<Int128>(real) : std::nullopt;
    const std::optional<Scaled> number = ToScaled();
    return number ? number->To(kMaxPrecision, 0, Rounding::kDown) : std::nullopt;
  }

  template <typename T>
  std::optional<T> ToReal() const {
    if (is_text()) return ReadReal<T>(TrimBlanks(text));
    if (is_real()) return static_cast<T>(real);
    if (id == LogicalTypeId::TIMESTAMP_TZ) return static_cast<double>(integer) / kSecond;
    const std::optional<Scaled> number = ToScaled();
    return number ? std::optional(number->ToReal<T>()) : std::nullopt;
  }

  std::optional<bool> ToBoolean() const {
    if (is_number() || id == LogicalTypeId::BOOLEAN) return is_real() ? real != 0 : integer != 0;
    if (is_text() && IsAmong(TrimBlanks(text), {"t", "true", "y", "yes", "1"})) return true;
    if (is_text() && IsAmong(TrimBlanks(text), {"f", "false", "n", "no", "0"})) return false;
    return std::nullopt;
  }

  LogicalTypeId id;
  Int128 integer = 0;
  int scale = 0;
  double real = 0;
  std::string_view text;
};

namespace {

template <typename T>
bool SetIfPresent(const Slot& out, const std::optional<T>& value) {
  if (value) out.Set(*value);
  return value.has_value();
}

bool VariantCanBecome(const LogicalType& type) {
  return !IsInterval(type) && !IsVoid(type) && (!IsMap(type) || IsString(PartsOf(type)[0])) &&
         std::ranges::all_of(PartsOf(type), VariantCanBecome);
}

}  // namespace

bool CanCast(const LogicalType& from, const LogicalType& to) {
  if (from == to || IsVoid(from) || IsString(to)) return true;
  if (duck::IsVariant(from)) return VariantCanBecome(to);
  if (from.IsNested() || to.IsNested())
    return from.id() == to.id() && std::ranges::equal(PartsOf(from), PartsOf(to), CanCast);
  if (IsInterval(from)) return IsInteger(to) || (IsInterval(to) && WiderType(from, to));
  const bool is_instant = from.id() == LogicalTypeId::TIMESTAMP_TZ;
  if (IsNumber(to))
    return IsNumber(from) || IsString(from) || is_instant || from.id() == LogicalTypeId::BOOLEAN;
  if (to.id() == LogicalTypeId::BOOLEAN) return IsNumber(from) || IsString(from);
  if (to.id() == LogicalTypeId::TIMESTAMP_TZ && IsNumber(from)) return true;
  if (IsDate(to) || IsTimestamp(to)) return IsString(from) || IsDate(from) || IsTimestamp(from);
  return IsBinary(to) && IsString(from);
}

std::string_view CheckedUtf8(std::string_view bytes) {
  if (IsUtf8(bytes)) return bytes;
  Fail(sqlstate::kUnsupported, "The bytes '{}' are not UTF-8, so they cannot be a string in Tarn",
       Excerpt(bytes));
}

Converter::Converter(ClientContext& context, OnFailure on_failure)
    : zone_(Zone::OfSession(context)), depth_(duck::DepthLimit(context)), on_failure_(on_failure) {}

void Converter::Convert(const Cell& value, const Slot& out) const {
  if (value.is_null()) return;
  const LogicalType& from = value.type();
  const LogicalType& to = out.type();
  if (from.id() == LogicalTypeId::BLOB && duck::IsVariant(from))
    return ConvertVariant(duck::ViewVariant(value.Get<string_t>()), out);
  if (IsString(to)) return out.SetText(ToText(value));
  if (IsStruct(to)) {
    out.StartStruct();
    for (size_t i = 0; i < value.field_count(); ++i) Convert(value.field(i), out.Field(i));
    return;
  }
  if (to.IsNested()) {
    out.StartList();
    for (const Cell& element : value.elements()) Convert(element, out.Append());
    return;
  }
  Scalar scalar = Scalar::Of(value);
  if (IsInterval(from)) {
    const IntervalFields::Field last = IntervalFields::Of(IsInterval(to) ? to : from).last;
    const int64_t unit = IntervalFields::SizeOf(last);
    if (IsInterval(to))
      return out.SetInteger(scalar.integer -
                            (last == IntervalFields::kSecond ? 0 : scalar.integer % unit));
    scalar = {.id = LogicalTypeId::BIGINT, .integer = scalar.integer / unit};
  }
  // Spark gives null for these even under ANSI rules.
  const bool is_undefined = scalar.is_real() && !std::isfinite(scalar.real) && IsDecimal(to);
  if (ConvertScalar(scalar, out) || on_failure_ == kGiveNull || is_undefined) return;
  if (IsString(from)) {
    Fail(sqlstate::kBadCast, "The string '{}' cannot be cast to {}. try_cast would give NULL.",
         Excerpt(scalar.text), TypeName(to));
  }
  Fail(sqlstate::kOverflow, "The {} {} does not fit {}. try_cast would give NULL.", TypeName(from),
       ToText(value), TypeName(to));
}

bool Converter::ConvertScalar(const Scalar& value, const Slot& out) const {
  const LogicalType& to = out.type();
  std::optional<Int128> integer;
  switch (to.id()) {
    case LogicalTypeId::VARCHAR:
      out.SetText(ToText(value));
      return true;
    case LogicalTypeId::BLOB:
      if (value.is_text() || value.id == LogicalTypeId::BLOB) out.SetText(value.text);
      return value.is_text() || value.id == LogicalTypeId::BLOB;
    case LogicalTypeId::BOOLEAN:
      return SetIfPresent(out, value.ToBoolean());
    case LogicalTypeId::FLOAT:
      return SetIfPresent(out, value.ToReal<float>());
    case LogicalTypeId::DOUBLE:
      return SetIfPresent(out, value.ToReal<double>());
    case LogicalTypeId::DECIMAL:
      if (const auto number = value.ToScaled()) integer = number->To(PrecisionOf(to), ScaleOf(to));
      break;
    default:
      if (!IsInteger(to)) return ConvertToTime(value, out);
      if (integer = value.ToInteger(); integer && !Fits(*integer, to)) return false;
  }
  if (integer) out.SetInteger(*integer);
  return integer.has_value();
}

bool Converter::ConvertToTime(const Scalar& value, const Slot& out) const {
  const LogicalTypeId to = out.type().id();
  if (value.id == to) return out.SetInteger(value.integer), true;
  if (value.is_text() && to == LogicalTypeId::DATE) return SetIfPresent(out, ReadDate(value.text));
  if (value.is_number()) {
    if (to != LogicalTypeId::TIMESTAMP_TZ || !std::isfinite(value.real)) return false;
    const Int128 micros =
        value.is_real()
            ? static_cast<Int128>(std::clamp(value.real * kSecond, -0x1p63, 0x1p63))
            : value.ToScaled()->To(kMaxPrecision, 6, Rounding::kDown).value_or(INT64_MAX);
    return out.Set(CheckedMicros(micros)), true;
  }
  std::optional<WrittenTimestamp> written;
  if (value.is_text()) written = ReadTimestamp(value.text, zone_);
  if (value.id == LogicalTypeId::DATE) written = {.local = CheckedMicros(value.integer * kDay)};
  if (value.id == LogicalTypeId::TIMESTAMP) written = {.local = CheckedMicros(value.integer)};
  if (value.id == LogicalTypeId::TIMESTAMP_TZ) written = {.local = zone_.ToLocal(value.integer)};
  if (!written) return false;
  out.SetInteger(to == LogicalTypeId::DATE ? FloorDivide(written->local, kDay)
                 : to == LogicalTypeId::TIMESTAMP
                     ? written->local
                     : written->zone.value_or(zone_).ToInstant(written->local));
  return true;
}

void Converter::ConvertVariant(const variant::Variant& variant, const Slot& out) const {
  const LogicalType& to = out.type();
  const variant::Value& value = variant.value;
  if (duck::IsVariant(to)) return out.SetVariant(variant);
  if (value.kind() == variant::VariantKind::kNull) return;
  if (to.IsNested() &&
      value.kind() == (IsArray(to) ? variant::VariantKind::kArray : variant::VariantKind::kObject))
    return ConvertContainer(variant, out);
  if (!to.IsNested() && !value.is_container() && ConvertScalar(Scalar::Of(value), out)) return;
  if (!IsString(to) && on_failure_ == kGiveNull) return;
  std::string json;
  AppendJson(variant, json);
  if (IsString(to)) return out.SetText(json);
  Fail(sqlstate::kBadCast, "The variant {} cannot be cast to {}. try_variant_get would give NULL.",
       Excerpt(json), TypeName(to));
}

void Converter::ConvertContainer(const variant::Variant& variant, const Slot& out) const {
  const LogicalType& to = out.type();
  IsStruct(to) ? void(out.StartStruct()) : out.StartList();
  const variant::Container container(variant.value);
  container.ForEach([&](uint32_t i, const variant::Value& part) {
    const variant::Variant inner{variant.metadata, part};
    if (IsArray(to)) return ConvertVariant(inner, out.Append());
    const std::string_view key = variant::CheckedText(variant.metadata.Key(container.IdAt(i)));
    if (IsMap(to)) {
      const Slot entry = out.Append().StartStruct();
      entry.Field(0).SetText(key);
      return ConvertVariant(inner, entry.Field(1));
    }
    if (const auto position = FindExactField(to, key)) ConvertVariant(inner, out.Field(*position));
  });
}

std::string Converter::ToText(const Scalar& value) const {
  switch (value.id) {
    case LogicalTypeId::VARCHAR:
      return std::string(value.text);
    case LogicalTypeId::BLOB:
      return std::string(CheckedUtf8(value.text));
    case LogicalTypeId::UUID:
      return FormatUuid(value.text);
    case LogicalTypeId::BOOLEAN:
      return value.integer != 0 ? "true" : "false";
    case LogicalTypeId::FLOAT:
      return PrintReal(static_cast<float>(value.real));
    case LogicalTypeId::DOUBLE:
      return PrintReal(value.real);
    case LogicalTypeId::DATE:
      return PrintDate(value.integer);
    case LogicalTypeId::TIMESTAMP:
      return PrintLocalTime(value.integer);
    case LogicalTypeId::TIMESTAMP_TZ:
      return PrintLocalTime(zone_.ToLocal(value.integer));
    default:
      return FormatDecimal(value.integer, value.scale);
  }
}

std::string Converter::ToText(const Cell& value) const {
  const LogicalType& type = value.type();
  if (value.is_null()) return "null";
  if (IsInterval(type)) return PrintInterval(value.integer(), IntervalFields::Of(type));
  if (duck::IsVariant(type)) {
    std::string json;
    AppendJson(duck::ViewVariant(value.Get<string_t>()), json);
    return json;
  }
  if (!type.IsNested()) return ToText(Scalar::Of(value));
  std::vector<std::string> parts;
  if (IsStruct(type)) {
    for (size_t i = 0; i < value.field_count(); ++i) parts.push_back(ToText(value.field(i)));
  } else {
    for (const Cell& element : value.elements()) {
      parts.push_back(IsMap(type) ? ToText(element.field(0)) + " -> " + ToText(element.field(1))
                                  : ToText(element));
    }
  }
  return IsArray(type) ? "[" + Join(parts, ", ") + "]" : "{" + Join(parts, ", ") + "}";
}

void Converter::AppendJson(const variant::Variant& variant, variant::Depth depth,
                           std::string& out) const {
  const variant::Value& value = variant.value;
  if (value.is_container()) {
    const bool is_object = value.kind() == variant::VariantKind::kObject;
    const variant::Container container(value);
    out += is_object ? '{' : '[';
    container.ForEach([&](uint32_t i, const variant::Value& part) {
      if (i > 0) out += ',';
      if (is_object) {
        AppendQuoted(variant::CheckedText(variant.metadata.Key(container.IdAt(i))), out);
        out += ':';
      }
      AppendJson({variant.metadata, part}, depth.Inside(), out);
    });
    out += is_object ? '}' : ']';
    return;
  }
  if (value.kind() == variant::VariantKind::kNull) return void(out += "null");
  const Scalar scalar = Scalar::Of(value);
  if (scalar.id == LogicalTypeId::BLOB) return AppendQuoted(ToBase64(scalar.text), out);
  std::string text = ToText(scalar);
  if (scalar.id == LogicalTypeId::TIMESTAMP_TZ)
    text += PrintOffset(zone_.OffsetAt(scalar.integer) / kMinute * kMinute);
  const bool is_bare = (scalar.is_number() && std::isfinite(scalar.real)) || value.is_boolean();
  is_bare ? void(out += text) : AppendQuoted(text, out);
}

}  // namespace tarn::spark
