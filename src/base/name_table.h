#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <utility>

namespace tarn {

// One row of a table that gives names to the values of an enum.
template <typename T>
using NameAndValue = std::pair<std::string_view, T>;

// The value whose name is exactly `name`, or nothing.
template <typename T>
constexpr std::optional<T> ValueByName(std::span<const NameAndValue<T>> table,
                                       std::string_view name) {
  for (const auto& row : table) {
    if (row.first == name) return row.second;
  }
  return std::nullopt;
}

// The name of `value`, or an empty string if the table lacks the value.
template <typename T>
constexpr std::string_view NameByValue(std::span<const NameAndValue<T>> table, T value) {
  for (const auto& row : table) {
    if (row.second == value) return row.first;
  }
  return {};
}

}  // namespace tarn
