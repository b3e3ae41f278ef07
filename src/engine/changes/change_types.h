#pragma once

#include <array>
#include <string_view>

#include "engine/duck/duckdb.h"

// Each table format has its own words for a feed's change types. A query may use any format's.
namespace tarn::engine {

struct ChangeType {
  std::array<std::string_view, 2> words;
  bool removes_row;
  bool is_old_image;
};

constexpr std::array<ChangeType, 4> kChangeTypes = {{
    {{"INSERT", "insert"}, false, false},
    {{"DELETE", "delete"}, true, false},
    {{"UPDATE_BEFORE", "update_preimage"}, true, true},
    {{"UPDATE_AFTER", "update_postimage"}, false, false},
}};

// Rewrites what `plan` compares with a feed's _change_type into that feed's own words. Fails on a
// constant that is no change type. The plan's feeds must not have been expanded yet.
void TranslateChangeTypes(ClientContext& context, dd::LogicalOperator& plan);

}  // namespace tarn::engine
