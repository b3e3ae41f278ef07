#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::duck {

// Builds a bound expression that calls `body` on `inputs`, without a function in the catalog.
// `body` receives null inputs too, and may throw.
BoundExpr Apply(const char* name, dd::vector<BoundExpr> inputs, const LogicalType& type,
                const std::function<void(DataChunk&, Vector&)>& body);

}  // namespace tarn::duck
