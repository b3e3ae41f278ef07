#pragma once

#include <optional>
#include <string>

#include "format/table/schema/schema.h"

// Converts column defaults to and from Spark SQL, in which Delta stores them.
namespace tarn::delta {

constexpr const char* kDefaultKey = "CURRENT_DEFAULT";

// Returns nothing unless `sql` is a plain constant of `type`.
std::optional<table::Literal> ParseDefault(std::string_view sql, const table::Type& type);

// The field's write default as Spark SQL. Fails if the text would not parse back to the same value.
std::string FormatDefault(const table::Field& field);

}  // namespace tarn::delta
