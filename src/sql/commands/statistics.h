#pragma once

#include <array>

#include "format/table/files/statistics.h"
#include "sql/commands/listing.h"

namespace tarn::sql {

// The names of the statistics that ANALYZE records for a column.
constexpr std::array kColumnStatisticNames = {"num_nulls", "distinct_count", "avg_col_len",
                                              "max_col_len"};
// Returns a column's statistics in the order of those names, or nulls if it has no statistics.
Row ColumnStatisticValues(const std::optional<table::Statistics>& statistics,
                          const table::Field& column);

}  // namespace tarn::sql
