#pragma once

#include "connector/log.h"
#include "connector/mysql/schema/lineage.h"
#include "connector/mysql/wire.h"

namespace tarn::connector::mysql {

// How the log stores one column's values.
struct ColumnFormat {
  enum Type : uint8_t {
    kTiny = 1,
    kShort = 2,
    kLong = 3,
    kFloat = 4,
    kDouble = 5,
    kOldTimestamp = 7,
    kLongLong = 8,
    kInt24 = 9,
    kDate = 10,
    kOldTime = 11,
    kOldDatetime = 12,
    kYear = 13,
    kVarchar = 15,
    kBit = 16,
    kTimestamp = 17,
    kDatetime = 18,
    kTime = 19,
    kCompressedBlob = 140,
    kCompressedVarchar = 141,
    kVector = 242,
    kJson = 245,
    kDecimal = 246,
    kEnum = 247,
    kSet = 248,
    kBlob = 252,
    kString = 254,
    kGeometry = 255,
  };

  [[gnu::always_inline]] std::string_view Take(ByteReader& row) const {
    return row.Take(length_bytes == 0 ? size : TakeLittle(row, length_bytes));
  }

  Type type = kTiny;
  uint8_t length_bytes = 0;  // Of the length before each value. 0 if each value has `size` bytes.
  size_t size = 0;           // For kString, the size of a value with its padding.
  int precision = 0;
  int scale = 0;                    // The digits after the point, of a decimal or of seconds.
  std::vector<std::string> labels;  // In the column's character set.
};

// The bytes of a decimal. Fails if there can be no such decimal.
size_t SizeOfDecimal(int precision, int scale);

// The event that describes a table before its rows.
struct TableMap {
  // Each of these takes its part of the event, in this order.
  static uint64_t TakeId(ByteReader& body);
  static QualifiedName TakeName(ByteReader& body);
  static TableMap Take(ByteReader& body);

  std::vector<ColumnFormat> columns;
  std::vector<std::string> names;  // Empty unless the server logs full metadata.
  std::vector<size_t> key;
};

// The layout of one kind of change. A change is one row's image before, after, or both.
class RowImages final : public RowLayout {
 public:
  // One value of an image.
  struct Value {
    size_t column = 0;
    bool is_null = false;
    bool is_patch = false;
    std::string_view bytes;
  };

  // Takes one image, and gives `visit` each of its values.
  template <typename Visit>
  void TakeImage(ByteReader& row, bool is_after, const Visit& visit) const {
    const std::vector<size_t>& present = is_after ? after : before;
    const std::string_view patched = is_after && may_patch ? TakePatchBits(row) : "";
    const std::string_view nulls = row.Take((present.size() + 7) / 8);
    for (size_t i = 0; i < present.size(); ++i) {
      const ColumnFormat& format = map->columns[present[i]];
      Value value{.column = present[i], .is_null = IsSet(nulls, i)};
      value.is_patch = !patched.empty() && format.type == ColumnFormat::kJson &&
                       IsSet(patched, CountJsonColumns(value.column));
      if (!value.is_null) value.bytes = format.Take(row);
      visit(value);
    }
  }

  static bool IsSet(std::string_view bits, size_t i) { return (bits[i / 8] >> (i % 8) & 1) != 0; }

  std::shared_ptr<const TableMap> map;
  Lineage::Table history;  // As of the changes.
  RowChange::Kind kind = RowChange::kInsert;
  bool may_patch = false;
  // The columns that each image has.
  std::vector<size_t> before;
  std::vector<size_t> after;

 private:
  std::string_view TakePatchBits(ByteReader& row) const;
  size_t CountJsonColumns(size_t end) const;
};

}  // namespace tarn::connector::mysql
