#pragma once

#include "encoding/variant/value.h"
#include "engine/duck/duckdb.h"

// Tarn's VARIANT type in DuckDB, and helpers for vectors of that type. A VARIANT is an aliased BLOB
// that holds the joined form: the metadata, directly followed by the value. DuckDB's built-in
// VARIANT is a different type.
namespace tarn::duck {

// The session setting that limits how deeply a variant may nest. DepthLimit reads it.
constexpr const char* kDepthSetting = "variant_max_depth";

const LogicalType& VariantType();
bool IsVariant(const LogicalType& type);
// Whether `type` is or contains a variant.
bool HasVariant(const LogicalType& type);
// `type` with each variant replaced by `other`. DuckDB's built-in VARIANT is replaced too.
LogicalType ReplaceVariants(const LogicalType& type, const LogicalType& other);

variant::Depth DepthLimit(ClientContext& context);

// The result points into `joined`.
inline variant::Variant ViewVariant(const string_t& joined) {
  return variant::Variant::FromJoined(View(joined));
}
// Joins `metadata` and `value` in memory that `vector` owns. The caller stores the result in a row.
string_t AddVariant(Vector& vector, std::string_view metadata, std::string_view value);
// Like AddVariant, for a value nested in a larger variant. If the dictionary is far larger than the
// value, the value is re-encoded with only the keys that it uses.
string_t AddNestedVariant(Vector& vector, const variant::Variant& part);

// A flat vector of `count` rows, whose values are yet to be set.
Vector NewVector(const LogicalType& type, idx_t count);
// A vector of `type` that has the offsets and nulls of the flat lists or maps in `lists`, and
// `elements` as its child.
Vector WithElements(const Vector& lists, const LogicalType& type, const Vector& elements);

// Converts `source` to `target`. The two types may differ only where either has a variant, and
// `convert` is called for the vector at each such place.
Vector MapVariants(const Vector& source, const LogicalType& target,
                   const std::function<Vector(const Vector&)>& convert);

// `values` with each variant replaced by a blob. Two blobs are equal if and only if their variants
// are equal.
Vector Comparable(const Vector& values);
// `values` with each variant replaced by its JSON text.
Vector Printable(const Vector& values, variant::Depth depth);

}  // namespace tarn::duck
