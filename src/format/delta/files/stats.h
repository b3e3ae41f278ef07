#pragma once

#include "format/delta/metadata/schema_json.h"
#include "format/table/files/data_file.h"

// The statistics of an add action.
namespace tarn::delta {

// As an object; empty if it has none.
Json StatsOf(const Json& action);

// The count of rows in such an object, if it has one.
std::optional<int64_t> RowCount(const Json& stats);

// Such an object with a null for each figure of `columns`, for PickJson to fill.
Json StatsOutline(std::span<const table::Field> columns);

// Bounds are loosened by as much as their writers may have rounded them.
std::map<int, table::ColumnStats> ReadColumnStats(const Json& action, const Json& stats,
                                                  std::span<const table::Field> columns,
                                                  const Annotations& annotations);

// Sets the action's "stats", and its "tags" for the bounds that Delta has no place for.
void WriteStats(const table::DataFile& file, std::span<const table::Field> columns, Json& action);

// The "stats" of `action` once it has a new deletion vector.
std::string LoosenedStats(const Json& action, int64_t row_count);

// `action` with its statistics of `columns` in "stats", if a checkpoint had them only in a struct.
Json WithTextStats(Json action, std::span<const table::Field> columns);

}  // namespace tarn::delta
