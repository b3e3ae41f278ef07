#pragma once

#include "format/table/files/data_file.h"

namespace tarn::table {

// A table's metadata does not say whether a file is in Spark's legacy calendar, and bounds that
// were copied from such a file's footer are not rebased. Gives bounds that hold in either case, or
// nothing if those of `stats` do.
std::optional<ColumnStats> WidenForLegacyCalendar(const ColumnStats& stats, TypeId type);

}  // namespace tarn::table
