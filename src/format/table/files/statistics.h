#pragma once

#include <map>
#include <optional>
#include <string>

#include "format/table/table.h"

namespace tarn::table {

// What ANALYZE found. It holds no value of any row, so erasing a row need not touch it.
struct Statistics {
  struct Column {
    int64_t distinct = 0;  // an estimate, without null
    int64_t nulls = 0;
    int64_t max_bytes = 0;
    int64_t total_bytes = 0;
  };

  // Nothing if the table has none, or only of a later version's making.
  static std::optional<Statistics> Of(const Table& table);
  // The change that stores them.
  Change ToChange() const;

  const Column* Find(const Field& column) const;
  void Set(const Field& column, const Column& figures);
  // How many distinct values the column may have, now that the table has `rows_now`.
  std::optional<int64_t> Distinct(const Field& column, int64_t rows_now) const;

  int64_t rows = 0;
  std::map<std::string, Column> columns;
};

}  // namespace tarn::table
