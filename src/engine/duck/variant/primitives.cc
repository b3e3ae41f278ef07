#include "engine/duck/variant/primitives.h"

#include <charconv>
#include <cmath>

#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"
#include "encoding/variant/text.h"
#include "engine/duck/types/types.h"
#include "format/table/schema/literal_text.h"

namespace tarn::duck {
namespace {

using variant::VariantKind;

constexpr std::pair<VariantKind, LogicalTypeId> kKinds[] = {
    {VariantKind::kTrue, LogicalTypeId::BOOLEAN},
    {VariantKind::kFalse, LogicalTypeId::BOOLEAN},
    {VariantKind::kInt8, LogicalTypeId::TINYINT},
    {VariantKind::kInt16, LogicalTypeId::SMALLINT},
    {VariantKind::kInt32, LogicalTypeId::INTEGER},
    {VariantKind::kInt64, LogicalTypeId::BIGINT},
    {VariantKind::kFloat, LogicalTypeId::FLOAT},
    {VariantKind::kDouble, LogicalTypeId::DOUBLE},
    {VariantKind::kDate, LogicalTypeId::DATE},
    {VariantKind::kTime, LogicalTypeId::TIME},
    {VariantKind::kTimestamp, LogicalTypeId::TIMESTAMP},
    {VariantKind::kTimestampTz, LogicalTypeId::TIMESTAMP_TZ},
    {VariantKind::kTimestampNs, LogicalTypeId::TIMESTAMP_NS},
    {VariantKind::kTimestampTzNs, LogicalTypeId::TIMESTAMP_TZ_NS},
    {VariantKind::kString, LogicalTypeId::VARCHAR},
    {VariantKind::kBinary, LogicalTypeId::BLOB},
    {VariantKind::kUuid, LogicalTypeId::UUID},
};

bool IsZoned(VariantKind kind) {
  return kind == VariantKind::kTimestampTz || kind == VariantKind::kTimestampTzNs;
}

// Returns 0 unless `kind` is a timestamp.
int64_t NanosPerUnit(VariantKind kind) {
  if (kind == VariantKind::kTimestampNs || kind == VariantKind::kTimestampTzNs) return 1;
  return kind == VariantKind::kTimestamp || kind == VariantKind::kTimestampTz ? kNanosPerMicro : 0;
}

// Rounds half away from zero.
std::optional<Int128> Rescale(variant::Decimal number, int scale) {
  if (number.scale <= scale) {
    const Int128 limit = PowerOfTen(variant::kDecimalDigits - (scale - number.scale));
    if (number.unscaled >= limit || number.unscaled <= -limit) return std::nullopt;
    return number.unscaled * PowerOfTen(scale - number.scale);
  }
  const Int128 unit = PowerOfTen(number.scale - scale);
  return (number.unscaled + (number.unscaled < 0 ? -unit : unit) / 2) / unit;
}

template <typename T>
std::optional<T> RealFromText(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T real{};
  const char* start = text.data();
  const auto [stop, error] = std::from_chars(start, start + text.size(), real);
  return error == std::errc() && stop == start + text.size() ? std::optional(real) : std::nullopt;
}

template <typename T>
std::optional<T> ToReal(const variant::Value& value) {
  if (value.is_integer()) return static_cast<T>(value.AsInteger());
  if (value.kind() == VariantKind::kString) return RealFromText<T>(Trim(value.AsBytes()));
  if (value.is_real()) {
    const auto real = static_cast<T>(value.AsReal());
    return std::isinf(real) && !std::isinf(value.AsReal()) ? std::nullopt : std::optional(real);
  }
  if (!value.is_decimal()) return std::nullopt;
  // Division rounds correctly only if T represents both operands exactly.
  const auto [unscaled, scale] = value.AsDecimal();
  constexpr int64_t kExact = int64_t{1} << std::numeric_limits<T>::digits;
  if (unscaled > -kExact && unscaled < kExact && PowerOfTen(scale) < kExact) {
    return static_cast<T>(static_cast<int64_t>(unscaled)) /
           static_cast<T>(static_cast<int64_t>(PowerOfTen(scale)));
  }
  return RealFromText<T>(FormatDecimal(unscaled, scale));
}

std::optional<Int128> ToTimestamp(const variant::Value& value, VariantKind target) {
  Int128 nanos = 0;
  if (value.kind() == VariantKind::kString) {
    const std::optional<Timestamp> timestamp = ParseTimestamp(Trim(value.AsBytes()));
    if (!timestamp || IsZoned(target) != timestamp->has_offset) return std::nullopt;
    nanos = timestamp->nanos;
  } else if (NanosPerUnit(value.kind()) != 0 && IsZoned(value.kind()) == IsZoned(target)) {
    nanos = Int128{value.AsInteger()} * NanosPerUnit(value.kind());
  } else {
    return std::nullopt;
  }
  const int64_t unit = NanosPerUnit(target);
  return nanos / unit - (nanos % unit < 0 ? 1 : 0);
}

// Converts `value` for a `target` kind that is stored as an integer, and returns that integer.
std::optional<Int128> ToExact(const variant::Value& value, VariantKind target, int scale) {
  const bool is_text = value.kind() == VariantKind::kString;
  if (target == VariantKind::kDate || (target == VariantKind::kTime && !is_text)) {
    return value.kind() == target ? std::optional<Int128>(value.AsInteger()) : std::nullopt;
  }
  if (target == VariantKind::kTime) {
    const std::optional<int64_t> nanos = ParseTimeOfDay(Trim(value.AsBytes()));
    return nanos ? std::optional<Int128>(*nanos / kNanosPerMicro) : std::nullopt;
  }
  if (NanosPerUnit(target) != 0) return ToTimestamp(value, target);
  if (value.is_integer() || value.is_decimal()) return Rescale(value.AsDecimal(), scale);
  if (!is_text) return std::nullopt;
  if (target <= VariantKind::kInt64) return ParseInteger(Trim(value.AsBytes()));
  return ParseDecimal(Trim(value.AsBytes()), variant::kDecimalDigits, scale);
}

}  // namespace

std::optional<VariantKind> KindOf(const LogicalType& type) {
  if (type.HasAlias()) return std::nullopt;
  if (type.id() == LogicalTypeId::DECIMAL) {
    const int width = dd::DecimalType::GetWidth(type);
    return width <= 9    ? VariantKind::kDecimal4
           : width <= 18 ? VariantKind::kDecimal8
                         : VariantKind::kDecimal16;
  }
  for (const auto& [kind, id] : kKinds) {
    if (id == type.id()) return kind;
  }
  return std::nullopt;
}

LogicalType TypeOf(const variant::Value& value) {
  if (value.is_decimal())
    return LogicalType::DECIMAL(variant::kDecimalDigits, value.AsDecimal().scale);
  for (const auto& [kind, id] : kKinds) {
    if (kind == value.kind()) return id;
  }
  return LogicalType::SQLNULL;
}

PrimitiveReader::PrimitiveReader(const Vector& vector)
    : kind_(KindOf(vector.GetType()).value()), data_(FlatVector::GetData(vector)) {
  const LogicalType& type = vector.GetType();
  if (type.id() != LogicalTypeId::DECIMAL) return;
  scale_ = dd::DecimalType::GetScale(type);
  is_narrow_ = type.InternalType() == dd::PhysicalType::INT16;
}

void PrimitiveReader::Encode(idx_t row, variant::Encoder& out) const {
  switch (kind_) {
    case VariantKind::kTrue:
      return out.Boolean(At<bool>(row));
    case VariantKind::kInt8:
      return out.Fixed(kind_, At<int8_t>(row));
    case VariantKind::kInt16:
      return out.Fixed(kind_, At<int16_t>(row));
    case VariantKind::kInt32:
    case VariantKind::kDate:
    case VariantKind::kFloat:
      return out.Fixed(kind_, At<std::array<char, 4>>(row));
    case VariantKind::kDecimal4:
      return out.Decimal({is_narrow_ ? At<int16_t>(row) : At<int32_t>(row), scale_}, kind_);
    case VariantKind::kDecimal8:
      return out.Decimal({At<int64_t>(row), scale_}, kind_);
    case VariantKind::kDecimal16:
      return out.Decimal({ToInt128(At<dd::hugeint_t>(row)), scale_}, kind_);
    case VariantKind::kString:
      return out.String(View(At<string_t>(row)));
    case VariantKind::kBinary:
      return out.Binary(View(At<string_t>(row)));
    case VariantKind::kUuid: {
      std::array<dd::data_t, 16> bytes{};
      dd::UUID::ToBlob(At<dd::hugeint_t>(row), bytes.data());
      return out.Fixed(kind_, bytes);
    }
    default:
      return out.Fixed(kind_, At<std::array<char, 8>>(row));
  }
}

PrimitiveWriter::PrimitiveWriter(Vector& vector)
    : vector_(vector), kind_(KindOf(vector.GetType())) {
  if (!kind_) return;
  const LogicalType& type = vector.GetType();
  data_ = FlatVector::GetDataMutable(vector);
  if (type.id() == LogicalTypeId::DECIMAL) {
    scale_ = dd::DecimalType::GetScale(type);
    most_ = PowerOfTen(dd::DecimalType::GetWidth(type)) - 1;
    least_ = -most_;
    return;
  }
  most_ = (Int128{1} << (8 * std::min<idx_t>(dd::GetTypeIdSize(type.InternalType()), 8) - 1)) - 1;
  least_ = -most_ - 1;
  // DuckDB reserves the ends of the range for the infinities.
  if (type.IsTemporal()) least_ = -(--most_);
}

bool PrimitiveWriter::Convert(const variant::Value& value, idx_t row) {
  if (!kind_ || value.is_container() || value.kind() == VariantKind::kNull) return false;
  const bool is_text = value.kind() == VariantKind::kString;
  const auto put = [&](const auto& result) { return result && Put(row, *result); };
  switch (*kind_) {
    case VariantKind::kTrue:
      if (value.is_boolean()) return Put(row, value.kind() == VariantKind::kTrue);
      return is_text && put(ParseBoolean(Trim(value.AsBytes())));
    case VariantKind::kFloat:
      return put(ToReal<float>(value));
    case VariantKind::kDouble:
      return put(ToReal<double>(value));
    case VariantKind::kBinary:
      return value.kind() == VariantKind::kBinary && PutBytes(row, value.AsBytes());
    case VariantKind::kUuid:
      return PutUuid(row, value);
    case VariantKind::kString: {
      if (is_text) return PutBytes(row, value.AsBytes());
      std::string text;
      variant::AppendText({variant::VariantMetadata(variant::kNoKeys), value}, variant::Depth(0),
                          text);
      return PutBytes(row, text);
    }
    default:
      return PutExact(row, ToExact(value, *kind_, scale_));
  }
}

bool PrimitiveWriter::PutExact(idx_t row, std::optional<Int128> value) {
  if (!value || *value < least_ || *value > most_) return false;
  StoreInteger(vector_, row, *value);
  return true;
}

bool PrimitiveWriter::PutBytes(idx_t row, std::string_view bytes) {
  return Put(row, dd::StringVector::AddStringOrBlob(vector_, bytes.data(), bytes.size()));
}

bool PrimitiveWriter::PutUuid(idx_t row, const variant::Value& value) {
  std::optional<table::Literal> bytes;
  if (value.kind() == VariantKind::kUuid) bytes = std::string(value.AsBytes());
  if (value.kind() == VariantKind::kString)
    bytes = table::ParseLiteral(Trim(value.AsBytes()), {table::TypeId::kUuid});
  if (bytes) duck::Store(vector_, row, *bytes);
  return bytes.has_value();
}

}  // namespace tarn::duck
