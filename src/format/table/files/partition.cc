#include "format/table/files/partition.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/name_table.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"

namespace tarn::table {
namespace {

constexpr NameAndValue<Transform::Kind> kTransformNames[] = {
    {"identity", Transform::kIdentity}, {"bucket", Transform::kBucket},
    {"truncate", Transform::kTruncate}, {"year", Transform::kYear},
    {"month", Transform::kMonth},       {"day", Transform::kDay},
    {"hour", Transform::kHour},         {"void", Transform::kVoid},
    {"unknown", Transform::kUnknown}};

// MurmurHash3, x86, 32 bits, seed 0.
uint32_t Murmur(std::string_view bytes) {
  const auto scramble = [](uint32_t word) { return std::rotl(word * 0xCC9E2D51, 15) * 0x1B873593; };
  uint32_t hash = 0;
  size_t at = 0;
  for (uint32_t word = 0; at + sizeof(word) <= bytes.size(); at += sizeof(word)) {
    std::memcpy(&word, bytes.data() + at, sizeof(word));
    hash = std::rotl(hash ^ scramble(word), 13) * 5 + 0xE6546B64;
  }
  uint32_t tail = 0;
  bytes.copy(reinterpret_cast<char*>(&tail), sizeof(tail), at);
  hash ^= scramble(tail) ^ static_cast<uint32_t>(bytes.size());
  hash = (hash ^ hash >> 16) * 0x85EBCA6B;
  hash = (hash ^ hash >> 13) * 0xC2B2AE35;
  return hash ^ hash >> 16;
}

template <typename T>
T FloorDivide(T value, T divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

bool IsTimestamp(TypeId id) { return id >= TypeId::kTimestamp && id <= TypeId::kTimestampTzNs; }

int64_t UnitsPerDay(TypeId id) {
  if (id == TypeId::kDate) return 1;
  const bool nanos = id == TypeId::kTimestampNs || id == TypeId::kTimestampTzNs;
  return nanos ? kNanosPerDay : kNanosPerDay / kNanosPerMicro;
}

std::optional<Int128> SinceEpoch(Transform::Kind unit, int64_t value, TypeId source) {
  const int64_t per_day = UnitsPerDay(source);
  int64_t count = FloorDivide(value, unit == Transform::kHour ? per_day / 24 : per_day);
  if (unit == Transform::kYear || unit == Transform::kMonth) {
    const CivilDate date = CivilFromDays(count);
    count = date.year - 1970;
    if (unit == Transform::kMonth) count = count * 12 + date.month - 1;
  }
  return std::in_range<int32_t>(count) ? std::optional<Int128>(count) : std::nullopt;
}

}  // namespace

Transform Transform::Parse(std::string_view text) {
  const size_t bracket = text.find('[');
  const Kind kind =
      ValueByName<Kind>(kTransformNames, Lower(text.substr(0, bracket))).value_or(kUnknown);
  if (kind != kBucket && kind != kTruncate) return {bracket == text.npos ? kind : kUnknown};
  if (bracket == text.npos || !text.ends_with(']')) return {kUnknown};
  const auto width = ParseInteger(text.substr(bracket + 1, text.size() - bracket - 2));
  if (!width || *width < 1 || *width > INT32_MAX) return {kUnknown};
  return {kind, static_cast<int>(*width)};
}

std::string Transform::ToString() const {
  const std::string name(NameByValue<Kind>(kTransformNames, kind));
  return width > 0 ? Format("{}[{}]", name, width) : name;
}

bool Transform::Accepts(TypeId source) const {
  using enum TypeId;
  if (source == TypeId::kUnknown || source >= kVariant) return false;
  switch (kind) {
    case kIdentity:
    case kVoid:
      return true;
    case kBucket:
      return source != kBoolean && source != kFloat && source != kDouble;
    case kTruncate:
      return source == kInt || source == kLong || source == kDecimal || source == kString ||
             source == kBinary;
    case kHour:
      return IsTimestamp(source);
    case Kind::kUnknown:
      return false;
    default:
      return source == kDate || IsTimestamp(source);
  }
}

Type Transform::ResultType(const Type& source) const {
  if (kind == kUnknown) return {};
  if (kind == kVoid && source.id == TypeId::kUnknown) return {TypeId::kInt};
  if (kind == kIdentity || kind == kTruncate || kind == kVoid) return source;
  return {kind == kDay ? TypeId::kDate : TypeId::kInt};
}

std::optional<Int128> Transform::OfInteger(Int128 value, TypeId source) const {
  if (kind == kIdentity) return value;
  if (kind == kTruncate) {
    const Int128 result = FloorDivide<Int128>(value, width) * width;
    const bool wraps = (source == TypeId::kInt && result < INT32_MIN) ||
                       (source == TypeId::kLong && result < INT64_MIN);
    return wraps ? std::nullopt : std::optional(result);
  }
  if (source == TypeId::kDecimal) return Bucket(MinimalBig(value));
  auto narrow = static_cast<int64_t>(value);
  if (kind != kBucket) return SinceEpoch(kind, narrow, source);
  if (UnitsPerDay(source) == kNanosPerDay) narrow = FloorDivide(narrow, kNanosPerMicro);
  return Bucket({reinterpret_cast<const char*>(&narrow), sizeof(narrow)});
}

int Transform::Bucket(std::string_view bytes) const {
  return static_cast<int>(Murmur(bytes) & INT32_MAX) % width;
}

std::string_view Transform::Prefix(std::string_view bytes, TypeId source) const {
  return source == TypeId::kString ? FirstCharacters(bytes, width) : bytes.substr(0, width);
}

std::optional<Literal> Transform::Of(const Literal& value, TypeId source) const {
  if (kind == kVoid || IsNull(value)) return Literal();
  if (kind == kIdentity) return value;
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    return kind == kBucket ? Literal(Int128{Bucket(*bytes)}) : std::string(Prefix(*bytes, source));
  }
  const auto result = OfInteger(std::get<Int128>(value), source);
  return result ? std::optional<Literal>(*result) : std::nullopt;
}

bool PartitionSpec::is_partitioned() const {
  return std::ranges::any_of(
      fields, [](const PartitionField& field) { return field.transform.kind != Transform::kVoid; });
}

std::string PartitionKey(const PartitionSpec* spec, const Partition& partition) {
  std::string key;
  AppendVarint(key, spec != nullptr ? spec->id : 0);
  for (const Literal& value : partition) {
    key.push_back(static_cast<char>(value.index()));
    if (const auto* integer = std::get_if<Int128>(&value)) {
      AppendBig(key, *integer ^ static_cast<Int128>(UInt128{1} << 127), sizeof(Int128));
    } else if (const auto* real = std::get_if<double>(&value)) {
      AppendLittle<double>(key, std::isnan(*real) ? NAN : *real);
    } else if (const auto* bytes = std::get_if<std::string>(&value)) {
      AppendVarint(key, bytes->size());
      key += *bytes;
    }
  }
  return key;
}

}  // namespace tarn::table
