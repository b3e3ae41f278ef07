#pragma once

#include <string>
#include <string_view>

#include "format/table/schema/schema.h"

// Iceberg's binary form of single values, in which manifests hold bounds.
namespace tarn::iceberg {

std::string ValueToBytes(const table::Literal& value, const table::Type& type);

// Also reads a value written before its column was widened. Null if `bytes` are no such value.
table::Literal ValueFromBytes(std::string_view bytes, const table::Type& type);

// The same for a bound, which is null too if its order cannot be trusted.
table::Literal BoundFromBytes(std::string_view bytes, const table::Type& type);

}  // namespace tarn::iceberg
