#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/files/predicate.h"

// What a scan's filters say about its columns, as far as a Predicate can express it.
namespace tarn::engine {

// The conditions above a scan, while a query is planned.
table::Predicate ToPredicate(const dd::vector<BoundExpr>& conditions, const dd::LogicalGet& scan,
                             const std::vector<table::Field>& columns);

// The filters that it has when it starts, those that joins have made among them.
table::Predicate ToPredicate(const dd::TableFilterSet& filters,
                             const dd::vector<dd::ColumnIndex>& scanned,
                             const std::vector<table::Field>& columns);

}  // namespace tarn::engine
