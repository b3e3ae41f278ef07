#pragma once

#include "engine/duck/duckdb.h"

// Keys and sequences as bytes that compare as the values do. Version maps and tombstones store
// them, so this encoding must never change. It does not depend on an integer's width or a
// decimal's precision, and so survives widening. docs/internals/on-disk-layout.md describes it.
namespace tarn::cdc {

// One row's bytes. Valid ones are never empty, so the empty string sorts below all of them.
struct OrderedRow {
  std::string bytes;
  bool has_null = false;  // at any depth; the bytes are then of no use
};

// Encodes the rows of `columns`, taken together.
void EncodeOrdered(std::span<const Vector* const> columns, std::vector<OrderedRow>& rows);

// The value of one integer that was encoded alone.
int64_t DecodeInteger(std::string_view bytes);

// Equal for two types whose encodings can be compared. Fails for a type that has no order.
std::string OrderSignature(const LogicalType& type);

}  // namespace tarn::cdc
