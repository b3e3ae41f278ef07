#pragma once

#include <functional>
#include <span>

#include "engine/duck/duckdb.h"

namespace tarn::sql {

// The hidden columns of a source that SelectHidden is to add to a query.
struct HiddenColumns {
  // The columns' names in the source, and the names that they get in the query's result.
  std::span<const char* const> names;
  std::span<const char* const> aliases;
  std::function<bool(const dd::TableRef&)> is_source;
  bool may_be_joined = true;  // If false, the source must be the leftmost table of any join.
};

// Appends the columns to the query's select list, and to that of each subquery between the query
// and the source. Returns false, and changes nothing, if the query's rows cannot be traced to rows
// of the source.
bool SelectHidden(dd::SelectNode& query, const HiddenColumns& columns);

}  // namespace tarn::sql
