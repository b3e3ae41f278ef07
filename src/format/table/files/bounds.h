#pragma once

#include "format/table/schema/schema.h"

// Truncates the bounds of string and binary columns to `length` characters or bytes, so that
// metadata stays small. Bounds of other types are returned as they are.
namespace tarn::table {

Literal ShortLowerBound(const Literal& value, const Type& type, size_t length);

// Null if no value of that length is an upper bound.
Literal ShortUpperBound(const Literal& value, const Type& type, size_t length);

}  // namespace tarn::table
