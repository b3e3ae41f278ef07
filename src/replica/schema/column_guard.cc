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
      likenesses_.push_back(
          {.rules = &rules, .columns = NamesOf(table.columns), .name = table.name});
    }
    if (!is_matched) likenesses_.push_back({.rules = &rules, .columns = rules.columns});
  }
}

bool ColumnGuard::Likeness::Fits(const connector::SourceTable& table) const {
  const std::vector<std::string> names = NamesOf(table.columns);
  size_t shared = 0;
  bool has_left_out = false;
  for (const std::string& column : columns) {
    if (!FindName(names, column)) continue;
    ++shared;
    has_left_out |= FindName(rules->columns, column).has_value() == rules->excludes;
  }
  if (shared == columns.size()) return true;
  if (name.empty()) return false;
  // The tools for online migrations give their copies names such as _users_new.
  const bool is_shadow = table.name.starts_with('_') &&
                         Lower(table.name).find("_" + Lower(name) + "_") != std::string::npos;
  return is_shadow || (has_left_out && 2 * shared > columns.size());
}

void ColumnGuard::Check(connector::SourceTable& table) const {
  const auto is_for_table = [&](const TableRules& rules) { return Matches(rules, table); };
  if (table.problem || std::ranges::any_of(definition_.rules, is_for_table)) return;
  for (const Likeness& likeness : likenesses_) {
    if (!likeness.Fits(table)) continue;
    table.problem = Format(
        "The clause TABLE {0} leaves out columns, and may be meant for {1} too. Give that table a "
        "clause of its own. To take every column, write: TABLE {1} (COLUMNS *)",
        likeness.rules->table.ToString(), table.FullName());
  }
}

}  // namespace tarn::replica
