#pragma once

#include <array>

#include "format/table/files/statistics.h"
#include "sql/commands/listing.h"

namespace tarn::sql {

// What ANALYZE found of a column, in the order of kColumnFigures. Nulls if it found nothing.
constexpr std::array kColumnFigures = {"num_nulls", "distinct_count", "avg_col_len", "max_col_len"};
Row ColumnFigures(const std::optional<table::Statistics>& statistics, const table::Field& column);

}  // namespace tarn::sql
