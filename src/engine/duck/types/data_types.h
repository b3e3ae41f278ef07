#pragma once

#include "engine/duck/duckdb.h"
#include "tarn/datum.h"

// Converts between DuckDB's types and the public API's DataType.
namespace tarn::duck {

// A type that has no counterpart in the public API becomes kText.
DataType ToDataType(const LogicalType& type);

// The DuckDB type of a parameter. Fails for a struct or a map, which a DataType does not describe
// fully.
LogicalType ToDuck(const DataType& type);

// Parses `text` as a DECIMAL that has just enough precision and scale for the digits written. NaN
// and the infinities become doubles.
Value ToDecimal(const std::string& text);

}  // namespace tarn::duck
