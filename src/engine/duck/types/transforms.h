#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/files/partition.h"

// Applies partition transforms, such as bucket and day, to vectors.
namespace tarn::duck {

// `values` belong to the field `source`, whose type `transform` must accept.
Vector ApplyTransform(const table::Transform& transform, const table::Field& source,
                      const Vector& values);

// An expression that sorts in the same order as `transform` applied to `values`.
ParsedExpr TransformExpr(const table::Transform& transform, ParsedExpr values);

// Registers the internal function that TransformExpr calls.
void RegisterTransforms(dd::ExtensionLoader& loader);

}  // namespace tarn::duck
