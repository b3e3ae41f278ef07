#pragma once

#include <string>

#include "encoding/variant/value.h"

namespace tarn::variant {

// Bytes that are the same for two variants just when their values are. As in the specification,
// exact numbers are equal whatever their width and scale, and timestamps whatever their unit.
void AppendEqualityKey(const Variant& variant, Depth depth, std::string& out);

}  // namespace tarn::variant
