#pragma once

#include "format/table/files/data_file.h"

namespace tarn::table {

// Returns bounds that hold whether or not the file is in Spark's legacy calendar, or nothing if the
// bounds in `stats` already do. A table's metadata does not say which calendar a file uses, and
// bounds that were copied from a legacy file's footer are not rebased.
std::optional<ColumnStats> WidenForLegacyCalendar(const ColumnStats& stats, TypeId type);

}  // namespace tarn::table
