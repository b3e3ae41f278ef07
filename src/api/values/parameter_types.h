#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::api {

// DuckDB infers no type for the parameter in `a + $1` or in `a = ANY($1)`. This function rewrites
// `query` so that binding it gives the parameter the type of `a`, or of a list of `a`. The
// rewritten query must not be run. Returns false if the query has no such parameter.
bool RevealOperandTypes(dd::QueryNode& query);

}  // namespace tarn::api
