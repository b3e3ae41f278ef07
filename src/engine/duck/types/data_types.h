#pragma once

#include "engine/duck/duckdb.h"
#include "tarn/datum.h"

namespace tarn::duck {

DataType ToDataType(const LogicalType& type);

// For a parameter, so never a struct or a map, whose DataType says too little.
LogicalType ToDuck(const DataType& type);

// With just the digits that it is written with. NaN and the infinities are doubles.
Value ToDecimal(const std::string& text);

}  // namespace tarn::duck
