#pragma once

#include "engine/duck/duckdb.h"
#include "tarn/datum.h"

namespace tarn::api {

// Converts each value of a DuckDB vector to the public API's Datum. Flattens `values` in place.
std::vector<Datum> ToDatums(ClientContext& context, Vector& values);

}  // namespace tarn::api
