#pragma once

#include "encoding/variant/value.h"
#include "engine/duck/duckdb.h"
#include "format/table/schema/shredding.h"

// Chooses how to shred the variants of a file that is being written.
namespace tarn::duck {

// How one file shreds a variant, or a field of a variant: as a primitive or as an object. If
// neither `primitive` nor `fields` is set, the value is stored unshredded.
struct ShreddingSchema {
  bool is_shredded() const { return primitive || !fields.empty(); }

  std::string key;  // Empty for the root.
  std::optional<LogicalType> primitive;
  std::vector<ShreddingSchema> fields;  // Sorted by key.
};

// The type of a `typed_value` column from which `value` would read back and print unchanged, or
// nothing if such values are not shredded. Only types that every engine reads are used.
std::optional<LogicalType> ShreddedTypeOf(const variant::Value& value);

// Chooses the paths that `shredding` asks for, and gives each path the type that is commonest there
// in `sample`. `sample` holds variants in joined form.
ShreddingSchema ChooseShreddingSchema(const table::Shredding& shredding,
                                      std::span<const std::string> sample);

}  // namespace tarn::duck
