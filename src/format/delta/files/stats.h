#pragma once

#include "format/delta/metadata/schema_json.h"
#include "format/table/files/data_file.h"

// Reads and writes the per-file statistics of add actions.
namespace tarn::delta {

// The action's statistics as a JSON object, which is empty if they are missing or unreadable.
Json StatsOf(const Json& action);

// The "numRecords" of a result of StatsOf, if it has a valid count.
std::optional<int64_t> RowCount(const Json& stats);

// A statistics object with a null for each statistic of `columns`, for ExtractJsonScalars to fill
// in.
Json StatsTemplate(std::span<const table::Field> columns);

// The statistics of `columns`, by field id. Each bound is widened by as much as its writer may have
// rounded or truncated it.
std::map<int, table::ColumnStats> ReadColumnStats(const Json& action, const Json& stats,
                                                  std::span<const table::Field> columns,
                                                  const Annotations& annotations);

// Sets the action's "stats". Delta has no bounds for binary columns, so their upper bounds go into
// the action's "tags".
void WriteStats(const table::DataFile& file, std::span<const table::Field> columns, Json& action);

// The action's "stats" with "tightBounds" false, as a file with a new deletion vector needs.
std::string StatsWithWideBounds(const Json& action, int64_t row_count);

// Returns `action` with its statistics of `columns` as JSON text in "stats", if a checkpoint had
// them only in the struct "stats_parsed".
Json WithTextStats(Json action, std::span<const table::Field> columns);

}  // namespace tarn::delta
