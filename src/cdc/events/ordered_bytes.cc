#include "cdc/events/ordered_bytes.h"

#include <cmath>

#include "base/text.h"
#include "engine/duck/types/types.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::cdc {
namespace {

using dd::PhysicalType;

// Appends a tag byte that orders by sign and length, and then that many big-endian bytes.
void AppendInteger(std::string& out, Int128 value) {
  const auto magnitude = static_cast<UInt128>(value < 0 ? ~value : value);
  const auto high = static_cast<uint64_t>(magnitude >> 64);
  const int bits =
      high != 0 ? 64 + std::bit_width(high) : std::bit_width(static_cast<uint64_t>(magnitude));
  const int count = (bits + 7) / 8;
  std::array<char, 1 + sizeof(Int128)> bytes;
  const std::array words = {__builtin_bswap64(static_cast<uint64_t>(value >> 64)),
                            __builtin_bswap64(static_cast<uint64_t>(value))};
  std::memcpy(&bytes[1], words.data(), sizeof(words));
  char* tag = &bytes[sizeof(Int128) - count];
  *tag = static_cast<char>(value < 0 ? 0x7F - count : 0x80 + count);
  out.append(tag, 1 + count);
}

void AppendDouble(std::string& out, double value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  const auto bits = std::bit_cast<uint64_t>(value == 0 ? 0.0 : value);
  const uint64_t ordered = (bits & kSign) != 0 ? ~bits : bits | kSign;
  AppendBig(out, std::isnan(value) ? UINT64_MAX : ordered, sizeof(bits));
}

// A zero byte ends the text, so the bytes 00 and 01 within the text become 01 01 and 01 02.
void AppendText(std::string& out, std::string_view text) {
  uint8_t lowest = UINT8_MAX;
  for (const char c : text) lowest = std::min(lowest, static_cast<uint8_t>(c));
  if (lowest > 1) out += std::exchange(text, {});
  for (const char c : text) {
    const bool escape = c == 0 || c == 1;
    if (escape) out.push_back(1);
    out.push_back(escape ? static_cast<char>(c + 1) : c);
  }
  out.push_back(0);
}

template <typename T>
void Append(std::string& out, const T& value) {
  if constexpr (std::is_same_v<T, string_t>) {
    AppendText(out, View(value));
  } else if constexpr (std::is_floating_point_v<T>) {
    AppendDouble(out, value);
  } else if constexpr (std::is_same_v<T, dd::hugeint_t>) {
    AppendInteger(out, duck::ToInt128(value));
  } else if constexpr (std::is_same_v<T, dd::interval_t>) {
    const Int128 days = Int128{value.months} * dd::Interval::DAYS_PER_MONTH + value.days;
    AppendInteger(out, days * dd::Interval::MICROS_PER_DAY + value.micros);
  } else {
    AppendInteger(out, value);
  }
}

template <typename T>
void EncodeAs(const Vector& vector, std::span<OrderedRow> rows) {
  const auto values = vector.Values<T>();
  for (size_t i = 0; i < rows.size(); ++i) {
    if (const auto entry = values[i]; entry.IsValid()) {
      Append(rows[i].bytes, entry.GetValue());
    } else {
      rows[i].has_null = true;
    }
  }
}

void Encode(const Vector& vector, std::span<OrderedRow> rows);

// The byte 01 comes before each element, and the byte 00 ends the list.
void EncodeList(const Vector& vector, std::span<OrderedRow> rows) {
  std::vector<OrderedRow> elements(dd::ListVector::GetListSize(vector));
  Encode(dd::ListVector::GetChild(vector), elements);
  const auto* lists = FlatVector::GetData<dd::list_entry_t>(vector);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].has_null) continue;
    for (const OrderedRow& element :
         std::span(elements).subspan(lists[i].offset, lists[i].length)) {
      rows[i].bytes.append(1, 1).append(element.bytes);
      rows[i].has_null |= element.has_null;
    }
    rows[i].bytes.push_back(0);
  }
}

void EncodeNested(const Vector& vector, std::span<OrderedRow> rows) {
  vector.Flatten();
  for (size_t i = 0; i < rows.size(); ++i) rows[i].has_null |= FlatVector::IsNull(vector, i);
  if (vector.GetType().InternalType() == PhysicalType::LIST) return EncodeList(vector, rows);
  for (const Vector& field : dd::StructVector::GetEntries(vector)) Encode(field, rows);
}

void Encode(const Vector& vector, std::span<OrderedRow> rows) {
  // clang-format off
  switch (vector.GetType().InternalType()) {
    case PhysicalType::BOOL: return EncodeAs<bool>(vector, rows);
    case PhysicalType::INT8: return EncodeAs<int8_t>(vector, rows);
    case PhysicalType::INT16: return EncodeAs<int16_t>(vector, rows);
    case PhysicalType::INT32: return EncodeAs<int32_t>(vector, rows);
    case PhysicalType::INT64: return EncodeAs<int64_t>(vector, rows);
    case PhysicalType::INT128: return EncodeAs<dd::hugeint_t>(vector, rows);
    case PhysicalType::UINT8: return EncodeAs<uint8_t>(vector, rows);
    case PhysicalType::UINT16: return EncodeAs<uint16_t>(vector, rows);
    case PhysicalType::UINT32: return EncodeAs<uint32_t>(vector, rows);
    case PhysicalType::UINT64: return EncodeAs<uint64_t>(vector, rows);
    case PhysicalType::FLOAT: return EncodeAs<float>(vector, rows);
    case PhysicalType::DOUBLE: return EncodeAs<double>(vector, rows);
    case PhysicalType::INTERVAL: return EncodeAs<dd::interval_t>(vector, rows);
    case PhysicalType::VARCHAR: return EncodeAs<string_t>(vector, rows);
    default: return EncodeNested(vector, rows);
  }
  // clang-format on
}

}  // namespace

void EncodeOrdered(std::span<const Vector* const> columns, std::vector<OrderedRow>& rows) {
  rows.resize(columns.front()->size());
  for (OrderedRow& row : rows) {
    row.bytes.clear();
    row.has_null = false;
  }
  for (const Vector* column : columns) Encode(*column, rows);
}

std::string OrderSignature(const LogicalType& type) {
  if (type.IsIntegral() && type.id() != LogicalTypeId::UHUGEINT) return "integer";
  switch (type.id()) {
    case LogicalTypeId::DECIMAL: {
      const int scale = dd::DecimalType::GetScale(type);
      return scale == 0 ? "integer" : Format("decimal(*,{})", scale);
    }
    case LogicalTypeId::FLOAT:
    case LogicalTypeId::DOUBLE:
      return "double";
    case LogicalTypeId::STRUCT:
    case LogicalTypeId::TUPLE: {
      std::vector<std::string> fields;
      for (const auto& [name, field] : dd::StructType::GetChildTypes(type)) {
        fields.push_back(OrderSignature(field));
      }
      if (fields.empty()) break;
      return Format("struct<{}>", Join(fields, ","));
    }
    case LogicalTypeId::LIST:
      return Format("array<{}>", OrderSignature(dd::ListType::GetChildType(type)));
    case LogicalTypeId::INTERVAL:
      return "interval";
    case LogicalTypeId::TIMESTAMP_SEC:
      return "timestamp_s";
    case LogicalTypeId::TIMESTAMP_MS:
      return "timestamp_ms";
    case LogicalTypeId::ENUM:
      return type.ToString();
    case LogicalTypeId::SQLNULL:
    case LogicalTypeId::BOOLEAN:
    case LogicalTypeId::DATE:
    case LogicalTypeId::TIME:
    case LogicalTypeId::TIMESTAMP:
    case LogicalTypeId::TIMESTAMP_TZ:
    case LogicalTypeId::TIMESTAMP_NS:
    case LogicalTypeId::TIMESTAMP_TZ_NS:
    case LogicalTypeId::VARCHAR:
    case LogicalTypeId::BLOB:
    case LogicalTypeId::UUID:
      if (duck::IsVariant(type)) break;
      return duck::TypeName(duck::ToField("", type).type);
    default:
      break;
  }
  Fail(sqlstate::kTypeMismatch, "Events cannot be ordered by a value of type {}", type.ToString());
}

}  // namespace tarn::cdc
