#pragma once

#include "replica/apply/events.h"

namespace tarn::replica {

// For each sequence of an incomplete move, values by the column's index in the mapping.
using MovedValues = std::map<std::string, std::map<size_t, Value>>;

// What the incomplete moves among some events lack.
struct Gaps {
  std::set<size_t> columns;
  // For each sequence, the JSON patches by the column's index in the mapping.
  std::map<std::string, std::map<size_t, std::string>> patches;
};

// A row whose key changes keeps the values that the log does not repeat, and a patch needs the
// value that it edits. Returns the values of the gaps' columns that each such row among `events`
// has, from the earlier events of its old keys or else from the table. Fails with kMustCopy if they
// cannot be found, or would take too much memory.
MovedValues FindMovedValues(TableWrite& write, const cdc::Target& target,
                            const dd::ColumnDataCollection& events, const Gaps& gaps);

}  // namespace tarn::replica
