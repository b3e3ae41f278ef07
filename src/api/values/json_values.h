#pragma once

#include "engine/duck/duckdb.h"

// Converts DuckDB vectors to text and to JSON, for results.
namespace tarn::api {

// Casts `values` to `type`, and returns a flat vector.
Vector CastTo(ClientContext& context, Vector& values, const LogicalType& type);

// Replaces each VARIANT in `values`, at any depth, by its JSON text.
Vector WithVariantsAsJson(ClientContext& context, Vector& values);

// Turns .5 into 0.5. DuckDB omits the zero for a decimal whose scale equals its precision.
std::string WithLeadingZero(std::string_view number);

// A flat vector of the values as text.
Vector ToText(ClientContext& context, Vector& values);

// Each value as JSON. Unlike DuckDB's to_json, decimals keep every digit, and NaN and infinities,
// which JSON lacks, are strings.
std::vector<std::string> ToJson(ClientContext& context, Vector& values);

}  // namespace tarn::api
