#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tarn::parquet {

// The columns of a file that may hold values which need rebasing from Spark's legacy calendar.
struct LegacyColumns {
  std::vector<bool> leaves;  // one for each leaf of the schema, in order
  std::string zone;          // as LegacyCalendar has it
};

// Finds those columns, and takes their bounds out of `footer`, since a reader would compare them
// with rebased values. Gives nothing, and leaves the footer alone, if there are none.
std::optional<LegacyColumns> TakeLegacyColumns(std::string& footer);

}  // namespace tarn::parquet
