#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::api {

// DuckDB gives no type to the parameter in a + $1, or in a = ANY($1). This changes a query, which
// must then not be run, so that binding it gives them that of a and of a list of it. False if it
// has none.
bool RevealOperandTypes(dd::QueryNode& query);

}  // namespace tarn::api
