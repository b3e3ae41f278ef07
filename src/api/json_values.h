#pragma once

#include "bridge/duckdb.h"

namespace tarn::api {

// A flat vector of the values as text.
Vector ToText(ClientContext& context, Vector& values);

// Each value as JSON. Unlike DuckDB's to_json, decimals keep every digit, and NaN and infinities,
// which JSON lacks, are strings.
std::vector<std::string> ToJson(ClientContext& context, Vector& values);

}  // namespace tarn::api
