#pragma once

#include "encoding/parquet/footer.h"

namespace tarn::duck {

// Fails unless a variant's group has the parts and the types that Parquet's VariantShredding.md
// allows. DuckDB's types cannot tell: it reads milliseconds and INT96 as microseconds, for example.
// Says whether it has shredded fields or elements, and all their groups are required. The
// specification asks for that too, but early writers made them optional, which can be read in only
// one way.
bool CheckShreddedSchema(const parquet::Node& variant);

}  // namespace tarn::duck
