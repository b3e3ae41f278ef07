#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tarn::parquet {

// The columns of a file that may hold values which need rebasing from Spark's legacy calendar.
struct LegacyColumns {
  std::vector<bool> leaves;  // A flag for each leaf column of the schema, in order.
  std::string zone;          // The writer's time zone, or empty if the file does not name it.
};

// Finds the legacy columns and removes their bounds from `footer`, since a reader would compare the
// bounds with rebased values. If there are no such columns, returns nothing and leaves the footer
// alone.
std::optional<LegacyColumns> TakeLegacyColumns(std::string& footer);

}  // namespace tarn::parquet
