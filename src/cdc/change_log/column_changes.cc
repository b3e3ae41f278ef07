#include "cdc/change_log/column_changes.h"

#include "base/error.h"
#include "base/text.h"
#include "engine/duck/types/types.h"
#include "format/table/schema/literal_text.h"

namespace tarn::cdc {
namespace {

using table::Field;
using table::TypeId;

bool HasLargerScale(const table::Type& to, const table::Type& from) {
  const int digits = from.id == TypeId::kInt    ? 10
                     : from.id == TypeId::kLong ? 19
                                                : from.width - from.scale;
  return to.id == TypeId::kDecimal && to.scale > from.scale && to.width - to.scale >= digits &&
         (from.id == TypeId::kInt || from.id == TypeId::kLong || from.id == TypeId::kDecimal);
}

// Whether the table is keyed, partitioned or sorted by the column. Such a column cannot change its
// scale, because tombstones, partitions and the sort order all hold values at the old scale.
bool IsKeyOrLayoutColumn(const table::Table& table, const State& state, int id) {
  return std::ranges::count(state.key_ids, id) > 0 ||
         std::ranges::count(table.schema().key_ids, id) > 0 ||
         std::ranges::count(table.spec()->fields, id, &table::PartitionField::source_id) > 0 ||
         std::ranges::count(table.sort_order().fields, id, &table::SortField::source_id) > 0;
}

// Whether some engine could not read the table's existing files with the type of `column`.
bool NeedsRewrite(const table::Table& table, const Field& column) {
  bool needs = false;
  table::ForEachField({&column, 1}, [&](const Field& field) {
    const Field* old = table::FindById(table.schema().fields, field.id);
    if (old == nullptr || field.type.is_nested() || old->type == field.type) return;
    needs |= HasLargerScale(field.type, old->type) || !table.settings().widens_in_place;
  });
  return needs;
}

}  // namespace

void Rescale(const table::Table& table, const State& state, std::span<const Field> incoming,
             std::span<Field> columns) {
  for (Field& column : columns) {
    const auto source = table::FindField(incoming, column.name);
    if (!source || !HasLargerScale(incoming[*source].type, column.type)) continue;
    if (IsKeyOrLayoutColumn(table, state, column.id)) {
      Fail(sqlstate::kBadState,
           "The source's column '{0}' has become {1}, but {2} is keyed, partitioned or sorted by "
           "it. Drop the table and apply all its events again, as --full-refresh does, or give the "
           "source 'schema' = '{0} {3}'.",
           column.name, duck::TypeName(incoming[*source].type), table.name(),
           duck::TypeName(column.type));
    }
    column.type = incoming[*source].type;
    column.initial_default = column.write_default = {};
  }
}

void PlanColumnChanges(const std::function<table::Literal(const Field&)>& default_of,
                       std::span<const Field> known, table::Schema& next, Target& target,
                       State& state) {
  const table::Table& table = *target.loaded;
  const bool has_files = table::HasRows(table);
  bool rewrites = false;
  for (size_t i = 0; i < target.columns.size(); ++i) {
    Field& column = target.columns[i];
    const auto old = table::FindField(known, column.name);
    if (old && known[*old].id != column.id) {
      // The format has given the column a new id for its new scale.
      const int id = std::exchange(column.id, known[*old].id);
      state.first_ids[id] = target.FirstId(column.id);
      if (const auto value = state.defaults.find(column.id); value != state.defaults.end())
        state.defaults[id] = value->second;
    }
    if (old && !table::IsNull(known[*old].initial_default) &&
        known[*old].type.scale != column.type.scale) {
      const Field& before = known[*old];
      column.initial_default =
          table::ParseLiteral(table::FormatLiteral(before.initial_default, before.type),
                              column.type)
              .value_or(table::Literal());
    }
    rewrites |= NeedsRewrite(table, column);
    const table::Literal value = old ? table::Literal() : default_of(column);
    if (table::IsNull(value)) continue;
    state.defaults[column.id] = column.type.id == TypeId::kBinary
                                    ? ToHex(std::get<std::string>(value))
                                    : table::FormatLiteral(value, column.type);
    if (has_files && table.settings().has_initial_defaults) next.fields[i].initial_default = value;
    rewrites |= has_files && !table.settings().has_initial_defaults;
  }
  if (rewrites) target.rewritten = next.fields;
}

void RestoreDefaults(const State& state, std::span<Field> columns) {
  for (Field& column : columns) {
    const auto text = state.defaults.find(column.id);
    if (text == state.defaults.end()) continue;
    const std::string value =
        column.type.id == TypeId::kBinary ? FromHex(text->second).value_or("") : text->second;
    column.initial_default = table::ParseLiteral(value, column.type).value_or(table::Literal());
  }
}

}  // namespace tarn::cdc
