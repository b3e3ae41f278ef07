#include "format/iceberg/metadata/values.h"

#include "base/time.h"

namespace tarn::iceberg {
namespace {

using table::Literal;
using table::Type;
using table::TypeId;

template <typename Encoded, typename Held>
Literal Read(std::string_view bytes) {
  if (bytes.size() != sizeof(Encoded)) return {};
  return static_cast<Held>(ByteReader(bytes).Little<Encoded>());
}

// A timestamp column may once have been a date.
Literal ReadTimestamp(std::string_view bytes, int64_t units_per_day) {
  if (bytes.size() != sizeof(int32_t)) return Read<int64_t, Int128>(bytes);
  return Int128{ByteReader(bytes).Little<int32_t>()} * units_per_day;
}

}  // namespace

std::string ValueToBytes(const Literal& value, const Type& type) {
  if (const auto* bytes = std::get_if<std::string>(&value)) return *bytes;
  std::string out;
  switch (type.id) {
    case TypeId::kFloat:
      AppendLittle(out, static_cast<float>(std::get<double>(value)));
      break;
    case TypeId::kDouble:
      AppendLittle(out, std::get<double>(value));
      break;
    case TypeId::kDecimal:
      return MinimalBig(std::get<Int128>(value));
    case TypeId::kBoolean:
      AppendLittle(out, static_cast<int8_t>(std::get<Int128>(value)));
      break;
    case TypeId::kInt:
    case TypeId::kDate:
      AppendLittle(out, static_cast<int32_t>(std::get<Int128>(value)));
      break;
    default:
      AppendLittle(out, static_cast<int64_t>(std::get<Int128>(value)));
  }
  return out;
}

Literal ValueFromBytes(std::string_view bytes, const Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
      return bytes.size() == 1 ? Literal(Int128{bytes[0] != 0 ? 1 : 0}) : Literal();
    case TypeId::kInt:
    case TypeId::kDate:
    case TypeId::kLong:
    case TypeId::kTime:
      return bytes.size() == 4 ? Read<int32_t, Int128>(bytes) : Read<int64_t, Int128>(bytes);
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return ReadTimestamp(bytes, kNanosPerDay / kNanosPerMicro);
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTzNs:
      return ReadTimestamp(bytes, kNanosPerDay);
    case TypeId::kFloat:
    case TypeId::kDouble:
      return bytes.size() == 4 ? Read<float, double>(bytes) : Read<double, double>(bytes);
    case TypeId::kDecimal:
      return bytes.empty() || bytes.size() > sizeof(Int128) ? Literal() : Literal(FromBig(bytes));
    case TypeId::kUuid:
      return bytes.size() == 16 ? Literal(std::string(bytes)) : Literal();
    case TypeId::kString:
    case TypeId::kFixed:
    case TypeId::kBinary:
      return std::string(bytes);
    default:
      return {};
  }
}

Literal BoundFromBytes(std::string_view bytes, const Type& type) {
  // Writers disagree on the order of UUIDs.
  return type.id == TypeId::kUuid ? Literal() : ValueFromBytes(bytes, type);
}

}  // namespace tarn::iceberg
