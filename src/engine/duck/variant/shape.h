#pragma once

#include "encoding/variant/value.h"
#include "engine/duck/duckdb.h"
#include "format/table/schema/shredding.h"

namespace tarn::duck {

// How one file shreds a variant, or a field of one. With neither of these, it is kept whole.
struct ShreddedShape {
  bool is_shredded() const { return primitive || !fields.empty(); }

  std::string key;  // of a field
  std::optional<LogicalType> primitive;
  std::vector<ShreddedShape> fields;  // in the order of their keys
};

// The type of a column that would give `value` back as it prints; nothing if it is not shredded.
// Only types that every engine reads are used.
std::optional<LogicalType> ShreddedTypeOf(const variant::Value& value);

// The shape that `shredding` asks for, with the type that most of `sample` has at each place.
ShreddedShape ChooseShape(const table::Shredding& shredding, std::span<const std::string> sample);

}  // namespace tarn::duck
