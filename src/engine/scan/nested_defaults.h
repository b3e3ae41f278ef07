#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/schema/schema.h"

namespace tarn::engine {

// Where all that is read of a struct comes from defaults, DuckDB 2.0.0 forgets in which rows the
// struct was null, or fails. This replaces its mapping of such columns of `file` to `columns`.
void FillNestedDefaults(dd::MultiFileReaderData& file, const std::vector<table::Field>& columns,
                        const dd::vector<dd::ColumnIndex>& column_ids);

}  // namespace tarn::engine
