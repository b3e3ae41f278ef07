#pragma once

#include "engine/duck/duckdb.h"
#include "engine/duck/variant/choose_shredding.h"

// Splits variants into the vectors that a file stores.
namespace tarn::duck {

// The type of everything that is stored but the metadata: the `value` blob or, for a shredded
// variant, a struct of `value` and `typed_value`. An object's `typed_value` lists the columns of
// all the object's fields as siblings, and FileLayout groups them in the footer.
LogicalType ShreddedType(const ShreddingSchema& schema);

// Returns the metadata, and a vector of ShreddedType(schema). `variants` must be flat, and both
// results point into `variants`.
std::pair<Vector, Vector> Shred(const Vector& variants, const ShreddingSchema& schema);

}  // namespace tarn::duck
