#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "base/limits.h"

// Makes the numbers in stored metadata safe from overflow. Each `name` is the format's name for the
// number, and appears in the error.
namespace tarn::table {

// Limits a size or a time. Neither decides which rows a table has, so an absurd value is no reason
// to refuse the table.
constexpr int64_t Clamped(int64_t value) {
  return std::clamp(value, -limits::kSizeOrTime, limits::kSizeOrTime);
}

// Returns a version number or a row id. Fails if adding to the value could overflow.
inline int64_t Checked(int64_t value, std::string_view name) {
  if (value < -limits::kCounter || value > limits::kCounter)
    Fail(sqlstate::kCorrupt, "The table's {} is {}, which cannot be right", name, value);
  return value;
}

// The field, schema or partition spec id that follows `last`. Fails if the ids have run out.
inline int IdAfter(int last, std::string_view name) {
  if (last >= limits::kId)
    Fail(sqlstate::kLimit, "The table's {} is {}, and no id above {} can be given", name, last,
         limits::kId);
  return last + 1;
}

}  // namespace tarn::table
