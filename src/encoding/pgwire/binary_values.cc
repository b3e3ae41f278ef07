#include <algorithm>
#include <bit>

#include "base/numbers.h"
#include "base/text.h"
#include "encoding/pgwire/message.h"
#include "encoding/pgwire/values.h"

namespace tarn::pgwire {
namespace {

// PostgreSQL's epoch is 2000-01-01.
constexpr int32_t kEpochDays = 10'957;
constexpr int64_t kEpochMicros = kEpochDays * int64_t{86'400'000'000};

constexpr uint16_t kNegative = 0x4000;
constexpr size_t kGroupDigits = 4;

// Moves a date or a timestamp between Tarn's epoch and PostgreSQL's. Both use the largest integer
// for infinity. Minus infinity is `from_min` in the input, and `to_min` in the result.
template <typename T>
T ShiftEpoch(T value, T by, T from_min, T to_min) {
  constexpr T kMax = std::numeric_limits<T>::max();
  if (value == kMax || value == from_min) return value == kMax ? kMax : to_min;
  T shifted = 0;
  if (__builtin_add_overflow(value, by, &shifted) || shifted == kMax || shifted <= -kMax)
    Fail(sqlstate::kOverflow, "A date or a time is out of range");
  return shifted;
}

// Writes a numeric: a header, then base-10,000 digits that are aligned at the decimal point. The
// header's weight is the power of 10,000 of the first digit.
void PutNumeric(std::string& out, std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  const size_t whole = std::min(text.find('.'), text.size());
  const std::string_view fraction = text.substr(std::min(whole + 1, text.size()));
  if (whole > INT16_MAX) Fail(sqlstate::kOverflow, "A number has too many digits for the protocol");
  std::string digits = std::string(-whole % kGroupDigits, '0').append(text.substr(0, whole));
  int weight = static_cast<int>(digits.size() / kGroupDigits) - 1;
  digits.append(fraction).append(-fraction.size() % kGroupDigits, '0');
  std::string_view rest = digits;
  for (; rest.starts_with("0000"); --weight) rest.remove_prefix(kGroupDigits);
  while (rest.ends_with("0000")) rest.remove_suffix(kGroupDigits);
  Put<int16_t>(out, rest.size() / kGroupDigits);
  Put<int16_t>(out, rest.empty() ? 0 : weight);
  Put<uint16_t>(out, is_negative ? kNegative : 0);
  Put<int16_t>(out, fraction.size());
  for (; !rest.empty(); rest.remove_prefix(kGroupDigits))
    Put<int16_t>(out, ParseInteger(rest.substr(0, kGroupDigits)).value());
}

std::string GetNumeric(WireReader& reader) {
  const auto count = reader.Get<uint16_t>();
  const auto weight = reader.Get<int16_t>();
  const auto sign = reader.Get<uint16_t>();
  const auto scale = reader.Get<uint16_t>();
  if (sign == 0xC000) return "NaN";
  if (sign == 0xD000 || sign == 0xF000) return sign == 0xD000 ? "Infinity" : "-Infinity";
  if (sign != 0 && sign != kNegative) reader.Malformed("a numeric has an invalid sign");
  constexpr int kMaxGroups = 250;  // Far more than any decimal holds.
  if (count > kMaxGroups || std::abs(weight) > kMaxGroups || scale > kMaxGroups)
    Fail(sqlstate::kOverflow, "A numeric has too many digits");
  std::string digits(std::max(-weight, 0) * kGroupDigits, '0');
  for (int i = 0; i < count; ++i) {
    const auto group = reader.Get<uint16_t>();
    if (group > 9'999) reader.Malformed("a numeric has an invalid digit");
    digits += Format("{:04}", group);
  }
  const size_t whole = (std::max<int>(weight, 0) + 1) * kGroupDigits;
  digits.resize(whole + scale, '0');
  return (sign == kNegative ? "-" : "") + digits.insert(whole, scale > 0 ? "." : "");
}

// A visitor that appends a Datum's value in the binary format.
struct BinaryEncoder {
  void operator()(bool flag) const { Put<uint8_t>(out, flag ? 1 : 0); }
  void operator()(int64_t number) const { AppendBig(out, number, SizeOf(OidOf(type))); }
  void operator()(double number) const {
    type.id == DataType::kFloat ? Put(out, std::bit_cast<uint32_t>(static_cast<float>(number)))
                                : Put(out, std::bit_cast<uint64_t>(number));
  }
  void operator()(const std::string& text) const { out += text; }
  void operator()(const Datum::Json& json) const { out += json.text; }
  void operator()(const Datum::Blob& blob) const { out += blob.bytes; }
  void operator()(const Datum::Decimal& number) const { PutNumeric(out, number.text); }
  void operator()(Datum::Uuid id) const {
    std::erase(id.text, '-');
    out += FromHex(id.text).value();
  }
  void operator()(Datum::Date date) const {
    Put(out, ShiftEpoch<int32_t>(date.days, -kEpochDays, -INT32_MAX, INT32_MIN));
  }
  void operator()(Datum::Timestamp time) const {
    Put(out, ShiftEpoch<int64_t>(time.micros, -kEpochMicros, -INT64_MAX, INT64_MIN));
  }
  void operator()(Datum::Time time) const { Put(out, time.micros); }
  void operator()(Datum::Interval span) const {
    Put(out, span.micros);
    Put(out, span.days);
    Put(out, span.months);
  }
  void operator()(const Datum::List& list) const {
    Put<int32_t>(out, list.items.empty() ? 0 : 1);
    Put<int32_t>(out, std::ranges::any_of(list.items, &Datum::is_null) ? 1 : 0);
    Put(out, OidOf(type.children[0]));
    if (list.items.empty()) return;
    Put<int32_t>(out, list.items.size());
    Put<int32_t>(out, 1);  // The array's lower bound.
    for (const Datum& item : list.items) {
      item.is_null() ? Put<int32_t>(out, -1)
                     : PutSized(out, 0, [&] { AppendBinary(out, item, type.children[0]); });
    }
  }
  template <typename Other>
  void operator()(const Other&) const {
    Fail(sqlstate::kInternal, "This value has no PostgreSQL binary format");
  }

  std::string& out;
  const DataType& type;
};

Datum GetArray(WireReader& reader, const PgType& element) {
  const auto dimensions = reader.Get<int32_t>();
  reader.Get<int32_t>();  // Skips the flag for nulls.
  const PgType* given = FindType(reader.Get<Oid>());
  if (given == nullptr || given->id != element.id)
    reader.Malformed("an array has the wrong element type");
  if (dimensions != 0 && dimensions != 1)
    Fail(sqlstate::kUnsupported, "An array may have only one dimension");
  const int32_t count = dimensions == 1 ? reader.Get<int32_t>() : 0;
  if (dimensions == 1) reader.Get<int32_t>();  // Skips the lower bound.
  Datum::List list;
  for (int32_t i = 0; i < count; ++i) {
    const auto size = reader.Get<int32_t>();
    list.items.push_back(size == -1 ? Datum() : ReadBinary(reader.Take(size), given->oid));
  }
  return {std::move(list)};
}

Datum GetScalar(WireReader& reader, const PgType& type) {
  const auto rest = [&] { return std::string(reader.Take(reader.remaining())); };
  switch (type.id) {
    case DataType::kBoolean:
      return {reader.Get<uint8_t>() != 0};
    case DataType::kSmallInt:
    case DataType::kInteger:
    case DataType::kBigInt:
      if (type.oid == kObjectOid) return {int64_t{reader.Get<Oid>()}};
      return {static_cast<int64_t>(FromBig(reader.Take(type.size)))};
    case DataType::kFloat:
      return {double{std::bit_cast<float>(reader.Get<uint32_t>())}};
    case DataType::kDouble:
      return {std::bit_cast<double>(reader.Get<uint64_t>())};
    case DataType::kDecimal:
      return {Datum::Decimal{GetNumeric(reader)}};
    case DataType::kBlob:
      return {Datum::Blob{rest()}};
    case DataType::kUuid:
      return {Datum::Uuid{FormatUuid(reader.Take(type.size))}};
    case DataType::kDate:
      return {Datum::Date{
          ShiftEpoch<int32_t>(reader.Get<int32_t>(), kEpochDays, INT32_MIN, -INT32_MAX)}};
    case DataType::kTime:
      return {Datum::Time{reader.Get<int64_t>()}};
    case DataType::kTimestamp:
    case DataType::kTimestampTz:
      return {Datum::Timestamp{
          .micros = ShiftEpoch<int64_t>(reader.Get<int64_t>(), kEpochMicros, INT64_MIN, -INT64_MAX),
          .is_utc = type.id == DataType::kTimestampTz}};
    case DataType::kInterval: {
      const auto micros = reader.Get<int64_t>();
      const auto days = reader.Get<int32_t>();
      return {Datum::Interval{.months = reader.Get<int32_t>(), .days = days, .micros = micros}};
    }
    case DataType::kJson:
    case DataType::kVariant:
      if (type.oid == kJsonbOid && reader.Get<uint8_t>() != 1)
        reader.Malformed("a jsonb is not of version 1");
      return {Datum::Json{rest()}};
    default:
      return {rest()};
  }
}

}  // namespace

void AppendBinary(std::string& out, const Datum& datum, const DataType& type) {
  std::visit(BinaryEncoder{.out = out, .type = type}, datum.value);
}

Datum ReadBinary(std::string_view bytes, Oid oid) {
  const PgType* type = FindType(oid);
  if (type == nullptr)
    Fail(sqlstate::kUnsupported, "The type with the OID {} can be sent only as text", oid);
  WireReader reader(bytes, sqlstate::kBadBinary);
  Datum datum = type->oid == oid ? GetScalar(reader, *type) : GetArray(reader, *type);
  reader.End();
  return datum;
}

}  // namespace tarn::pgwire
