#pragma once

#include "encoding/parquet/footer.h"

namespace tarn::duck {

// Fails unless a variant's group has the parts and the types that Parquet's VariantShredding.md
// allows. The check needs the Parquet schema, because DuckDB's types hide differences: for example,
// DuckDB reads milliseconds and INT96 as microseconds.
//
// Returns true if the variant has shredded fields or elements, and all of their groups are
// `required`. The specification demands required groups, but optional groups are accepted because
// early writers made them and their meaning is unambiguous.
bool CheckShreddedSchema(const parquet::Node& variant);

}  // namespace tarn::duck
