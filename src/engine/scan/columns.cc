#include "engine/scan/columns.h"

#include <algorithm>

#include "format/table/history/versions.h"

namespace tarn::engine {
namespace {

bool LooksLikeVersionMap(const table::Field& field) {
  return field.name == kVersionsColumn && field.type.id == table::TypeId::kBinary;
}

// An earlier version may have the column, though the table has since been restored or replaced.
bool IsOrWasKeptByFlow(const table::Table& table) {
  if (table.state()) return true;
  if (table::FindField(table.schema().fields, kVersionsColumn) ||
      table.history().versions().empty())
    return false;
  bool was_kept = false;
  table::ReadRetainedVersion(
      table, table.history().versions().back().id, [&](const table::Table& kept) {
        was_kept =
            std::ranges::any_of(kept.history().versions(), [&](const table::Version& version) {
              return !kept.history().RecordOf(version).state.value_or("").empty();
            });
      });
  return was_kept;
}

}  // namespace

std::vector<table::Field> Columns::All() const {
  std::vector<table::Field> all = visible;
  if (versions) all.push_back(*versions);
  return all;
}

Columns SplitColumns(const table::Table& table, const table::Schema& schema) {
  Columns columns;
  for (const table::Field& field : schema.fields) {
    if (LooksLikeVersionMap(field) && IsOrWasKeptByFlow(table)) {
      columns.versions = field;
    } else {
      columns.visible.push_back(field);
    }
  }
  return columns;
}

std::vector<table::Field> VisibleColumns(const table::Table& table) {
  return SplitColumns(table, table.schema()).visible;
}

std::optional<table::Field> FindVersionMap(const table::TableDefinition& table,
                                           std::span<const table::Field> fields) {
  const auto found = std::ranges::find_if(fields, LooksLikeVersionMap);
  return found != fields.end() && table.state() ? std::optional(*found) : std::nullopt;
}

}  // namespace tarn::engine
