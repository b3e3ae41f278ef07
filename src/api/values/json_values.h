#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::api {

// A flat vector.
Vector CastTo(ClientContext& context, Vector& values, const LogicalType& type);

Vector WithVariantsAsJson(ClientContext& context, Vector& values);

// A number's text. DuckDB prints a decimal that can have no whole digits as .5.
std::string WithWholeDigit(std::string_view number);

// A flat vector of the values as text.
Vector ToText(ClientContext& context, Vector& values);

// Each value as JSON. Unlike DuckDB's to_json, decimals keep every digit, and NaN and infinities,
// which JSON lacks, are strings.
std::vector<std::string> ToJson(ClientContext& context, Vector& values);

}  // namespace tarn::api
