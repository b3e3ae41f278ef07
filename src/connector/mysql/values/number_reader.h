#pragma once

#include "connector/mysql/binlog/table_map.h"

namespace tarn::connector::mysql {

// Reads one column's values as a Cell::number, which is much quicker than to print and parse them.
class NumberReader {
 public:
  // Returns nothing unless `type` stores the column's values as they are. `format` must outlive
  // the reader.
  static std::optional<NumberReader> For(const ColumnFormat& format, bool is_unsigned,
                                         const table::Type& type);

  // Returns nothing for a value that the type cannot hold, such as a zero date.
  std::optional<int64_t> Read(std::string_view bytes) const;

 private:
  enum Kind : uint8_t { kSigned, kUnsigned, kDecimal, kFloat, kDouble, kDate, kInstant };

  NumberReader(const ColumnFormat& format, Kind kind, int64_t max = INT64_MAX)
      : format_(&format), kind_(kind), max_(max) {}

  const ColumnFormat* format_;
  Kind kind_;
  int64_t max_;  // The size of the largest exact number that the type holds.
};

}  // namespace tarn::connector::mysql
