#pragma once

#include <optional>
#include <string>

#include "format/table/schema/schema.h"

// A column's default, which Delta keeps as Spark SQL.
namespace tarn::delta {

constexpr const char* kDefaultKey = "CURRENT_DEFAULT";

// Nothing unless `sql` is a plain constant of the type.
std::optional<table::Literal> ParseDefault(std::string_view sql, const table::Type& type);

std::string FormatDefault(const table::Field& field);

}  // namespace tarn::delta
