#pragma once

#include "engine/duck/duckdb.h"
#include "engine/duck/variant/shape.h"

// Splits variants into the vectors that a file stores.
namespace tarn::duck {

// The type of all but the metadata: the value, or if it is shredded a struct of the value and the
// typed value. An object's typed value has those of its fields side by side, with no groups.
LogicalType ShreddedType(const ShreddedShape& shape);

// The metadata, and the rest. They point into `variants`, which is flat.
std::pair<Vector, Vector> Shred(const Vector& variants, const ShreddedShape& shape);

}  // namespace tarn::duck
