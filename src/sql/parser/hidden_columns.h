#pragma once

#include <functional>
#include <span>

#include "engine/duck/duckdb.h"

namespace tarn::sql {

// Some hidden columns of a source, and what a query is to call them.
struct HiddenColumns {
  std::span<const char* const> names;
  std::span<const char* const> aliases;
  std::function<bool(const dd::TableRef&)> is_source;
  bool may_be_joined = true;  // otherwise the source must be the first table of any join
};

// Adds the columns to the end of a query, through any subqueries between it and the source. False,
// with nothing changed, unless the query's rows can be traced to the source.
bool SelectHidden(dd::SelectNode& query, const HiddenColumns& columns);

}  // namespace tarn::sql
