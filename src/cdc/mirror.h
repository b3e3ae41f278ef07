#pragma once

#include "cdc/auto_cdc.h"

namespace tarn::cdc {

constexpr std::array kMirrorColumns = {"__tarn_mirror_change_type", "__tarn_mirror_ordinal"};

// The options of INSERT in 'merge-on-read' mode.
struct Mirror {
  std::optional<std::string> change_type_column;
  std::optional<std::string> sequence_column;
  std::optional<std::vector<std::string>> equality_columns;

  // The query's last columns are the change type and the order of its feed, as in kMirrorColumns.
  bool has_feed_columns = false;

  // Given the names of the query's columns other than those, says which of the table's
  // columns each one fills.
  std::function<std::vector<size_t>(const std::vector<std::string>&)> place;

  // If set, it is given those columns first, and says what the table is and what schema it is to
  // have. A column that has no type yet may then be placed engine::kNowhere.
  std::function<std::pair<table::TablePtr, table::Schema>(const std::vector<table::Field>&)> shape;
  Hooks hooks;
};

// Applies a feed to `table` by key, in one commit. With a `shape`, `table` may be null.
Report RunMirror(ClientContext& context, const Mirror& mirror, const table::TablePtr& table,
                 QueryNodePtr feed);

}  // namespace tarn::cdc
