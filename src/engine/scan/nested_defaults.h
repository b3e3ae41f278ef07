#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/schema/schema.h"

namespace tarn::engine {

// Works around a bug in DuckDB 2.0.0: if every field that is read of a struct comes from a default,
// DuckDB fails, or forgets in which rows the struct was null. This function replaces the
// expressions with which DuckDB maps such columns of `file` to the table's `columns`.
void FillNestedDefaults(dd::MultiFileReaderData& file, const std::vector<table::Field>& columns,
                        const dd::vector<dd::ColumnIndex>& column_ids);

}  // namespace tarn::engine
