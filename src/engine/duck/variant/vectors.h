#pragma once

#include "encoding/variant/value.h"
#include "engine/duck/duckdb.h"

// Our VARIANT in DuckDB: a kind of blob that holds the metadata, and straight after it the value.
namespace tarn::duck {

constexpr const char* kDepthSetting = "variant_max_depth";

const LogicalType& VariantType();
bool IsVariant(const LogicalType& type);
// Whether it is a variant, or has one somewhere within.
bool HasVariant(const LogicalType& type);
// `type` with `other` for each variant in it, DuckDB's own kind included.
LogicalType ReplaceVariants(const LogicalType& type, const LogicalType& other);

variant::Depth DepthLimit(ClientContext& context);

// It points into `joined`.
inline variant::Variant ViewVariant(const string_t& joined) {
  return variant::Variant::FromJoined(View(joined));
}
// Keeps a copy of the two in `vector`.
string_t AddVariant(Vector& vector, std::string_view metadata, std::string_view value);
// The same for a part of a document, which leaves behind a dictionary far larger than itself.
string_t AddPart(Vector& vector, const variant::Variant& part);

// A flat vector of that size, whose values are yet to be set.
Vector NewVector(const LogicalType& type, idx_t count);
// The lists or maps of `lists`, with other `elements`.
Vector WithElements(const Vector& lists, const LogicalType& type, const Vector& elements);

// `source` as `target`, which differs from its type only where one of them has a variant. `convert`
// gets each such vector.
Vector MapVariants(const Vector& source, const LogicalType& target,
                   const std::function<Vector(const Vector&)>& convert);

// `values` with blobs for its variants, which are equal just when those are.
Vector Comparable(const Vector& values);
// `values` with JSON text for its variants.
Vector Printable(const Vector& values, variant::Depth depth);

}  // namespace tarn::duck
