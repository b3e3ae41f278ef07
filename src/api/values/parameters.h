#pragma once

#include "engine/duck/duckdb.h"
#include "tarn/datum.h"

namespace tarn::api {

// Converts a parameter's value to a DuckDB value, of the `declared` type unless that is unknown.
Value ToParameter(ClientContext& context, const Datum& datum, const DataType& declared);

}  // namespace tarn::api
