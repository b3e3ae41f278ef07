#pragma once

#include "format/table/schema/schema.h"

// Bounds of at most `length` characters or bytes, so that metadata stays small.
namespace tarn::table {

Literal ShortLowerBound(const Literal& value, const Type& type, size_t length);

// Null if there is no such bound.
Literal ShortUpperBound(const Literal& value, const Type& type, size_t length);

}  // namespace tarn::table
