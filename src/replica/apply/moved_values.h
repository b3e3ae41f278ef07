#pragma once

#include "replica/apply/events.h"

namespace tarn::replica {

// For each sequence of an incomplete move, values by the column's index in the mapping.
using MovedValues = std::map<std::string, std::map<size_t, Value>>;

// A row whose key changes keeps its large values, and the log does not repeat them. Returns the
// values of `columns` that each such row among `events` has, from the earlier events of its old
// keys or else from the table. Fails with kMustCopy if they cannot be found, or would take too much
// memory.
MovedValues FindMovedValues(TableWrite& write, const cdc::Target& target,
                            const dd::ColumnDataCollection& events,
                            const std::set<size_t>& columns);

}  // namespace tarn::replica
