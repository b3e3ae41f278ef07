#pragma once

#include <array>
#include <string_view>

#include "engine/duck/duckdb.h"

// Each table format has its own dialect: its words for a feed's change types. A query may use
// either dialect, whatever the table's format.
namespace tarn::engine {

// One value of a feed's _change_type column.
struct ChangeType {
  std::array<std::string_view, 2> words;  // Iceberg's word, then Delta's.
  bool removes_row;
  bool is_old_image;  // Whether the row is the state before an update.
};

constexpr std::array<ChangeType, 4> kChangeTypes = {{
    {.words = {"INSERT", "insert"}, .removes_row = false, .is_old_image = false},
    {.words = {"DELETE", "delete"}, .removes_row = true, .is_old_image = false},
    {.words = {"UPDATE_BEFORE", "update_preimage"}, .removes_row = true, .is_old_image = true},
    {.words = {"UPDATE_AFTER", "update_postimage"}, .removes_row = false, .is_old_image = false},
}};

// Translates the constants that `plan` compares with a feed's _change_type into that feed's
// dialect. Fails if such a constant is not a change type. The plan's feeds must not have been
// expanded yet.
void TranslateChangeTypes(ClientContext& context, dd::LogicalOperator& plan);

}  // namespace tarn::engine
