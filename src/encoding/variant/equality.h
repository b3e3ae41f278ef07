#pragma once

#include <string>

#include "encoding/variant/value.h"

namespace tarn::variant {

// Appends a key that is the same for two variants if and only if their values are equal. As in the
// specification, exact numbers are equal whatever their width and scale, and timestamps whatever
// their unit.
void AppendEqualityKey(const Variant& variant, Depth depth, std::string& out);

}  // namespace tarn::variant
