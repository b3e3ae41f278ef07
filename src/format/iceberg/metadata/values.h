#pragma once

#include <string>
#include <string_view>

#include "format/table/schema/schema.h"

// Iceberg's binary form of single values, in which manifests hold bounds.
namespace tarn::iceberg {

std::string ValueToBytes(const table::Literal& value, const table::Type& type);

// Also reads a value that was written before its column was widened. Null if `bytes` are not a
// valid value of the type.
table::Literal ValueFromBytes(std::string_view bytes, const table::Type& type);

// As ValueFromBytes, but also null for a type on whose order writers disagree.
table::Literal BoundFromBytes(std::string_view bytes, const table::Type& type);

}  // namespace tarn::iceberg
