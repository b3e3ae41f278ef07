#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::duck {

// A call of `body` on `inputs`, which needs no function in the catalog. It sees nulls, and may
// fail.
BoundExpr Apply(const char* name, dd::vector<BoundExpr> inputs, const LogicalType& type,
                const std::function<void(DataChunk&, Vector&)>& body);

}  // namespace tarn::duck
