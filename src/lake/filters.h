#pragma once

#include "bridge/duckdb.h"
#include "table/predicate.h"

namespace tarn::lake {

// What `filters` say about the scanned columns, as far as a Predicate can express it.
table::Predicate ToPredicate(const dd::TableFilterSet& filters,
                             const dd::vector<dd::ColumnIndex>& scanned,
                             const std::vector<table::Field>& columns);

}  // namespace tarn::lake
