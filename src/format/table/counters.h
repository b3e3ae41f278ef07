#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "base/limits.h"

// Numbers from stored metadata, made safe to compute with. `name` is the format's, for the error.
namespace tarn::table {

// For a size or a time, which settles no row and so is no reason to refuse a table.
constexpr int64_t Clamped(int64_t value) {
  return std::clamp(value, -limits::kSizeOrTime, limits::kSizeOrTime);
}

// For a version or a row id, from which later ones are counted.
inline int64_t Checked(int64_t value, std::string_view name) {
  if (value < -limits::kCounter || value > limits::kCounter)
    Fail(sqlstate::kCorrupt, "The table's {} is {}, which cannot be right", name, value);
  return value;
}

// The id of a field, a schema or a partition spec that follows `last`.
inline int IdAfter(int last, std::string_view name) {
  if (last >= limits::kId)
    Fail(sqlstate::kLimit, "The table's {} is {}, and no id above {} can be given", name, last,
         limits::kId);
  return last + 1;
}

}  // namespace tarn::table
