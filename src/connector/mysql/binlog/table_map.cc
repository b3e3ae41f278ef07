#include "connector/mysql/binlog/table_map.h"

#include <algorithm>

#include "base/text.h"

namespace tarn::connector::mysql {
namespace {

using Type = ColumnFormat::Type;

constexpr std::pair<Type, size_t> kPlainSizes[] = {
    {Type::kTiny, 1},        {Type::kShort, 2},       {Type::kInt24, 3}, {Type::kLong, 4},
    {Type::kLongLong, 8},    {Type::kYear, 1},        {Type::kDate, 3},  {Type::kOldTime, 3},
    {Type::kOldDatetime, 8}, {Type::kOldTimestamp, 4}};

uint8_t TakeUpTo(ByteReader& metadata, uint8_t least, uint8_t most) {
  const auto value = metadata.Little<uint8_t>();
  if (value < least || value > most) Fail(sqlstate::kCorrupt, "a column has an impossible size");
  return value;
}

// Two bits of a long CHAR's size are stored, inverted, in the byte of its real type.
ColumnFormat TakeStringFormat(ByteReader& metadata) {
  const auto real_type = metadata.Little<uint8_t>();
  if (real_type == Type::kEnum || real_type == Type::kSet)
    return {.type = static_cast<Type>(real_type), .size = TakeUpTo(metadata, 1, 8)};
  const size_t size = metadata.Little<uint8_t>() | ((real_type & 0x30) ^ 0x30) << 4;
  return {.type = Type::kString,
          .length_bytes = static_cast<uint8_t>(size > 255 ? 2 : 1),
          .size = size};
}

ColumnFormat TakeFormat(Type type, ByteReader& metadata) {
  ColumnFormat format{.type = type};
  switch (type) {
    case Type::kFloat:
      format.size = TakeUpTo(metadata, 4, 4);
      break;
    case Type::kDouble:
      format.size = TakeUpTo(metadata, 8, 8);
      break;
    case Type::kTime:
    case Type::kTimestamp:
    case Type::kDatetime:
      format.scale = TakeUpTo(metadata, 0, 6);
      format.size = (type == Type::kTime        ? 3
                     : type == Type::kTimestamp ? 4
                                                : 5) +
                    (format.scale + 1) / 2;
      break;
    case Type::kBit:
      format.size = TakeUpTo(metadata, 0, 7) > 0 ? 1 : 0;
      format.size += TakeUpTo(metadata, 0, 8 - format.size);
      break;
    case Type::kDecimal:
      format.precision = metadata.Little<uint8_t>();
      format.scale = metadata.Little<uint8_t>();
      format.size = SizeOfDecimal(format.precision, format.scale);
      break;
    case Type::kVarchar:
    case Type::kCompressedVarchar:
      format.length_bytes = metadata.Little<uint16_t>() > 255 ? 2 : 1;
      break;
    case Type::kBlob:
    case Type::kCompressedBlob:
    case Type::kGeometry:
    case Type::kJson:
    case Type::kVector:
      format.length_bytes = TakeUpTo(metadata, 1, 4);
      break;
    case Type::kString:
      return TakeStringFormat(metadata);
    default: {
      const auto* plain = std::ranges::find(kPlainSizes, type, &std::pair<Type, size_t>::first);
      if (plain == std::end(kPlainSizes))
        Fail(sqlstate::kCorrupt, "a column has the unknown type {}", static_cast<int>(type));
      format.size = plain->second;
    }
  }
  return format;
}

void TakeLabels(ByteReader field, Type type, TableMap& map) {
  for (ColumnFormat& column : map.columns) {
    for (uint64_t count = column.type == type ? TakePacked(field) : 0; count > 0; --count)
      column.labels.emplace_back(TakePackedText(field));
  }
}

}  // namespace

// Nine digits take four bytes, and the digits that are left on each side take as few as they can.
size_t SizeOfDecimal(int precision, int scale) {
  constexpr int kMaxPrecision = 81;
  if (precision < 1 || precision > kMaxPrecision || scale > precision)
    Fail(sqlstate::kCorrupt, "a decimal has an impossible size");
  const auto size_of = [](int digits) { return digits / 9 * 4 + (digits % 9 + 1) / 2; };
  return size_of(precision - scale) + size_of(scale);
}

uint64_t TableMap::TakeId(ByteReader& body) { return TakeLittle(body, 6); }

QualifiedName TableMap::TakeName(ByteReader& body) {
  body.Take(2);  // Skips the flags.
  const auto take = [&] {
    const std::string_view name = TakePackedText(body);
    body.Take(1);
    return std::string(name);
  };
  return {.schema = take(), .name = take()};
}

TableMap TableMap::Take(ByteReader& body) {
  enum Field : uint8_t {
    kNames = 4,
    kSetLabels = 5,
    kEnumLabels = 6,
    kKey = 8,
    kKeyWithPrefixes = 9
  };
  TableMap map;
  const std::string_view types = TakePackedText(body);
  ByteReader metadata(TakePackedText(body));
  for (const char type : types)
    map.columns.push_back(TakeFormat(static_cast<Type>(type), metadata));
  body.Take((types.size() + 7) / 8);  // Skips which columns may be null.
  while (!body.done()) {
    const auto code = body.Little<uint8_t>();
    ByteReader field(TakePackedText(body));
    if (code == kSetLabels) TakeLabels(field, Type::kSet, map);
    if (code == kEnumLabels) TakeLabels(field, Type::kEnum, map);
    while (code == kNames && !field.done()) map.names.emplace_back(TakePackedText(field));
    while ((code == kKey || code == kKeyWithPrefixes) && !field.done()) {
      map.key.push_back(TakePacked(field));
      if (code == kKeyWithPrefixes) TakePacked(field);
    }
  }
  if ((!map.names.empty() && map.names.size() != types.size()) ||
      std::ranges::any_of(map.key, [&](size_t column) { return column >= types.size(); }))
    Fail(sqlstate::kCorrupt, "a table's metadata does not match its columns");
  return map;
}

// There is a bit for each JSON column of the table, whether or not the image has that column.
std::string_view RowImages::TakePatchBits(ByteReader& row) const {
  const bool has_patches = (TakePacked(row) & 1) != 0;
  return row.Take(has_patches ? (CountJsonColumns(map->columns.size()) + 7) / 8 : 0);
}

size_t RowImages::CountJsonColumns(size_t end) const {
  return std::ranges::count(std::span(map->columns).first(end), Type::kJson, &ColumnFormat::type);
}

}  // namespace tarn::connector::mysql
