#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/files/partition.h"

// Partition transforms on vectors.
namespace tarn::duck {

// `values` are of the field `source`, which `transform` must accept.
Vector ApplyTransform(const table::Transform& transform, const table::Field& source,
                      const Vector& values);

// The same as an expression.
ParsedExpr TransformExpr(const table::Transform& transform, ParsedExpr values);

void RegisterTransforms(dd::ExtensionLoader& loader);

}  // namespace tarn::duck
