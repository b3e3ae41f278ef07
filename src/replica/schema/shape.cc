#include "replica/schema/shape.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace tarn::replica {
namespace {

using connector::Column;
using connector::SourceTable;

[[noreturn]] void FailNoColumn(const SourceTable& source, const char* clause,
                               const std::string& name) {
  Fail(sqlstate::kNoColumn, "{} names '{}', but the replica has no such column of {}.{}", clause,
       name, source.FullName(), Suggest(NamesOf(source.columns), name));
}

// A source may hide a rename from its log. The column then looks like an old one that was never
// seen.
bool HasUnexplainedColumn(const SourceTable& source, const TableState& state) {
  return std::ranges::any_of(source.columns, [&](const Column& column) {
    return column.id <= state.last_column_id && !state.field_ids.contains(column.id) &&
           std::ranges::count(state.excluded | std::views::values, column.id) == 0;
  });
}

// A column stays out under any new name, until the clause stops naming it.
std::map<std::string, ColumnId> FindExcluded(const SourceTable& source, const TableRules& rules,
                                             const TableState* state, std::set<ColumnId>& ids) {
  std::map<std::string, ColumnId> excluded;
  const std::vector<std::string> names = NamesOf(source.columns);
  for (const std::string& name : rules.columns) {
    const std::optional<size_t> position = FindName(names, name);
    if (position) ids.insert(excluded[Lower(name)] = source.columns[*position].id);
    if (state != nullptr && state->source_id == source.id &&
        state->excluded.contains(Lower(name))) {
      const ColumnId known = state->excluded.at(Lower(name));
      ids.insert(known);
      const bool is_there = std::ranges::count(source.columns, known, &Column::id) > 0;
      if (!is_there && !position && HasUnexplainedColumn(source, *state))
        FailNoColumn(source, "COLUMNS", name);
      if (is_there || !position) excluded[Lower(name)] = known;
    } else if (!position && !FindName(source.omitted, name)) {
      FailNoColumn(source, "COLUMNS", name);
    }
  }
  return excluded;
}

void SelectColumns(const SourceTable& source, const TableRules& rules, const TableState* state,
                   Shape& shape) {
  std::set<ColumnId> named;
  shape.excluded = FindExcluded(source, rules, rules.excludes ? state : nullptr, named);
  if (!rules.excludes) shape.excluded.clear();
  for (const Column& column : source.columns) {
    if (named.contains(column.id) != rules.excludes) {
      shape.columns.push_back(column);
    } else if (!rules.excludes) {
      shape.excluded[Lower(column.name)] = column.id;
    }
  }
  if (shape.columns.empty())
    Fail(sqlstate::kBadStatement, "COLUMNS leaves no column of {}", source.FullName());
}

void ChooseKey(const SourceTable& source, const TableRules& rules, Shape& shape) {
  const auto can_match = [&](ColumnId id) {
    const auto column = std::ranges::find(shape.columns, id, &Column::id);
    return column != shape.columns.end() && !column->type.is_float() && !column->type.is_nested() &&
           column->type.id != table::TypeId::kVariant;
  };
  for (const std::string& name : rules.keys) {
    const std::optional<size_t> position = FindName(NamesOf(shape.columns), name);
    if (!position) FailNoColumn(source, "KEYS", name);
    table::CheckKeyType({.name = name, .type = shape.columns[*position].type});
    if (std::ranges::count(shape.primary_key, shape.columns[*position].id) > 0)
      Fail(sqlstate::kDuplicateColumn, "KEYS names '{}' twice", name);
    shape.primary_key.push_back(shape.columns[*position].id);
  }
  // Changes are applied only by a key that the source enforces, since any other could repeat.
  for (const std::vector<ColumnId>& key : source.keys) {
    if (!std::ranges::all_of(key, can_match)) continue;
    if (shape.key.empty() || std::ranges::is_permutation(key, shape.primary_key)) shape.key = key;
  }
  if (shape.primary_key.empty()) shape.primary_key = shape.key;
  if (shape.keeps_history &&
      (shape.key.empty() || !std::ranges::is_permutation(shape.key, shape.primary_key))) {
    Fail(sqlstate::kBadStatement,
         "SCD type 2 needs a key that the source enforces, and {} has no such key{}",
         source.FullName(), rules.keys.empty() ? "" : " on the columns of KEYS");
  }
  if (shape.key.empty() && !source.sends_old_rows) {
    Fail(sqlstate::kBadStatement,
         "The key of {} is left out by COLUMNS, or has a float or a nested type, and the source "
         "logs no other values of an old row. Keep the key, give it TYPES (column STRING), or have "
         "the source log whole rows.",
         source.FullName());
  }
}

}  // namespace

table::Type WithText(table::Type type, const std::function<bool(table::TypeId)>& is_replaced) {
  if (is_replaced(type.id)) return {table::TypeId::kString};
  for (table::Field& child : type.children) child.type = WithText(child.type, is_replaced);
  return type;
}

table::Type WithText(table::Type type, table::TypeId replaced) {
  return WithText(std::move(type), [&](table::TypeId id) { return id == replaced; });
}

Shape Shape::Of(const SourceTable& source, const TableRules* given, const TableState* state) {
  // The table may have been renamed, or the replica run without its file.
  if (given == nullptr && state != nullptr && !state->excluded.empty()) {
    Fail(
        sqlstate::kBadState,
        "Its column {0} has been left out so far, but the replica now has no TABLE clause for {1}. "
        "Restore the clause or, to take every column, write TABLE {1} (COLUMNS *).",
        state->excluded.begin()->first, source.FullName());
  }
  const TableRules rules = given != nullptr ? *given : TableRules();
  Shape shape{.partitioning = rules.partitioning, .keeps_history = rules.keeps_history};
  SelectColumns(source, rules, state, shape);
  for (const table::Field& field : rules.types) {
    const std::optional<size_t> position = FindName(NamesOf(shape.columns), field.name);
    if (!position) FailNoColumn(source, "TYPES", field.name);
    shape.columns[*position].type = field.type;
    shape.columns[*position].is_unbounded = false;
  }
  ChooseKey(source, rules, shape);
  return shape;
}

table::NewTable Shape::Define(bool has_variants) const {
  table::NewTable definition{.partitioning = partitioning};
  for (const Column& column : columns) {
    definition.fields.push_back(
        {.name = column.name,
         .type = has_variants ? column.type : WithText(column.type, table::TypeId::kVariant)});
  }
  for (const ColumnId id : keeps_history ? std::vector<ColumnId>() : primary_key)
    definition.key_positions.push_back(std::ranges::find(columns, id, &Column::id) -
                                       columns.begin());
  return definition;
}

}  // namespace tarn::replica
