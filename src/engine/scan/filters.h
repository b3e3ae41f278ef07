#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/files/predicate.h"

// Translates a scan's DuckDB filters into a table::Predicate, for skipping files. Any part that a
// Predicate cannot express counts as true.
namespace tarn::engine {

// For the conditions above a scan, while the query is planned.
table::Predicate ToPredicate(const dd::vector<BoundExpr>& conditions, const dd::LogicalGet& scan,
                             const std::vector<table::Field>& columns);

// For the filters that a scan has when it starts, including the filters that joins have made.
table::Predicate ToPredicate(const dd::TableFilterSet& filters,
                             const dd::vector<dd::ColumnIndex>& scanned,
                             const std::vector<table::Field>& columns);

}  // namespace tarn::engine
