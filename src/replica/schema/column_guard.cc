#include "replica/schema/column_guard.h"

#include <algorithm>

#include "base/text.h"

namespace tarn::replica {

ColumnGuard::ColumnGuard(const Definition& definition, std::string default_schema,
                         std::span<const connector::SourceTable> tables)
    : definition_(definition), default_schema_(std::move(default_schema)) {
  for (const TableRules& rules : definition.rules) {
    if (rules.columns.empty()) continue;
    bool is_matched = false;
    for (const connector::SourceTable& table : tables) {
      if (!Matches(rules, table)) continue;
      is_matched = true;
      if (!rules.excludes && rules.columns.size() >= table.columns.size()) continue;
      likenesses_.push_back({.rules = &rules, .columns = NamesOf(table.columns)});
    }
    if (!is_matched) likenesses_.push_back({.rules = &rules, .columns = rules.columns});
  }
}

void ColumnGuard::Check(connector::SourceTable& table) const {
  const auto is_for_table = [&](const TableRules& rules) { return Matches(rules, table); };
  if (table.problem || std::ranges::any_of(definition_.rules, is_for_table)) return;
  const std::vector<std::string> names = NamesOf(table.columns);
  const auto has_column = [&](const std::string& name) {
    return FindName(names, name).has_value();
  };
  for (const auto& [rules, columns] : likenesses_) {
    if (!std::ranges::all_of(columns, has_column)) continue;
    table.problem = Format(
        "The clause TABLE {0} leaves out columns, and may be meant for {1} too. Give that table a "
        "clause of its own. To take every column, write: TABLE {1} (COLUMNS *)",
        rules->table.ToString(), table.FullName());
  }
}

}  // namespace tarn::replica
