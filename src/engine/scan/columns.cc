#include "engine/scan/columns.h"

#include <algorithm>

#include "base/error.h"
#include "base/options.h"
#include "format/table/history/versions.h"

namespace tarn::engine {
namespace {

constexpr const char* kPrivateColumnsKey = "tarn.privateColumns";
// Far above the ids that a schema reaches, and below those that Iceberg reserves.
constexpr int kFirstPrivateId = 2'000'000'000;
constexpr int64_t kMaxPrivateColumns = 100'000;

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

std::vector<table::Field> PrivateColumns(const table::TableDefinition& table, size_t count) {
  const bool has_ids = table.matching().key == table::ColumnMatching::kFieldId;
  std::vector<table::Field> columns;
  for (int i = 0; columns.size() < count; ++i) {
    columns.push_back({.id = kFirstPrivateId + i,
                       .name = Format("{}{}", kPrivatePrefix, i),
                       .type = {table::TypeId::kLong},
                       .stored_id = has_ids ? 0 : table::kNoStoredId});
  }
  return columns;
}

size_t CountPrivateColumns(const table::TableDefinition& table) {
  return FindInteger(table.properties(), kPrivateColumnsKey, 0, kMaxPrivateColumns).value_or(0);
}

bool IsPrivateColumn(const table::Field& field) { return field.id >= kFirstPrivateId; }

table::PropertyChanges DeclarePrivateColumns(const table::TableDefinition& table, size_t count) {
  if (count == CountPrivateColumns(table)) return {};
  return {{kPrivateColumnsKey, count > 0 ? std::optional(std::to_string(count)) : std::nullopt}};
}

std::vector<table::Field> StoredColumns(const table::TableDefinition& table) {
  std::vector<table::Field> columns = table.schema().fields;
  std::ranges::move(PrivateColumns(table, CountPrivateColumns(table)), std::back_inserter(columns));
  return columns;
}

}  // namespace tarn::engine
