#pragma once

#include <map>
#include <optional>
#include <string>

#include "format/table/table.h"

namespace tarn::table {

// The table property that holds the Statistics.
constexpr const char* kStatisticsKey = "tarn.statistics";

// The statistics that ANALYZE computes for the query planner, and stores in a table property. They
// hold no value of any row, so erasing a row need not change them.
struct Statistics {
  struct Column {
    int64_t distinct = 0;  // An estimate, which does not count null.
    int64_t nulls = 0;
    int64_t max_bytes = 0;
    int64_t total_bytes = 0;
  };

  // Nothing if the table has no statistics, or if they are damaged or in a later release's format.
  static std::optional<Statistics> Of(const Table& table);
  // The change that stores these statistics in the table.
  Change ToChange() const;

  // Null if the column was not analyzed.
  const Column* Find(const Field& column) const;
  void Set(const Field& column, const Column& stats);
  // Estimates the column's number of distinct values when the table has `rows_now` rows.
  std::optional<int64_t> Distinct(const Field& column, int64_t rows_now) const;

  int64_t rows = 0;                       // The table's row count when it was analyzed.
  std::map<std::string, Column> columns;  // By the column's stored name or field id.
};

}  // namespace tarn::table
