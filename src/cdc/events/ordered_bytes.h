#pragma once

#include "engine/duck/duckdb.h"

// "Ordered bytes" encode a key or a sequence so that the bytes compare as the values do. Version
// maps and tombstones store these bytes, so the encoding must never change. The encoding does not
// depend on an integer's width or a decimal's precision, and so survives the widening of a type.
// docs/internals/on-disk-layout.md specifies it.
namespace tarn::cdc {

// The ordered bytes of one row. Valid bytes are never empty, so the empty string sorts below every
// value.
struct OrderedRow {
  std::string bytes;
  bool has_null = false;  // Whether there is a null at any depth, which makes `bytes` invalid.
};

// Encodes each row of `columns` as one value that compares column by column. Overwrites `rows`.
void EncodeOrdered(std::span<const Vector* const> columns, std::vector<OrderedRow>& rows);

// Returns a text that is equal for two types if their ordered bytes can be compared. Fails for a
// type that has no order.
std::string OrderSignature(const LogicalType& type);

}  // namespace tarn::cdc
