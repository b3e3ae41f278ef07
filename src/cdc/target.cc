#include "cdc/target.h"

#include "engine/duck/types/types.h"

namespace tarn::cdc {

Types Target::EventTypes() const {
  Types types = duck::ToDuck(columns);
  types.insert(types.end(), {LogicalType::BLOB, LogicalType::BLOB, LogicalType::BOOLEAN,
                             LogicalType::UBIGINT, LogicalType::UBIGINT});
  if (has_lists) types.push_back(LogicalType::BLOB);
  return types;
}

bool Target::Writes(const DataChunk& events, idx_t row, const FieldToReconcile& field) const {
  if (field.is_unstored) return false;
  if (has_lists)
    return field.IsIn(
        View(FlatVector::GetDataUnsafe<string_t>(events.data[ColumnOf(kListed)])[row]));
  return !field.ignore_null || !FlatVector::IsNull(duck::VectorAt(events, field.path), row);
}

std::vector<table::Field> Target::KeyFields() const {
  std::vector<table::Field> result;
  for (const size_t key : keys) result.push_back(columns[key]);
  return result;
}

std::vector<table::Field> Target::AllColumns() const {
  std::vector<table::Field> all = columns;
  if (versions) all.push_back(*versions);
  return all;
}

int Target::FirstId(int id) const {
  const auto first = first_ids.find(id);
  return first != first_ids.end() ? first->second : id;
}

table::Predicate KeysWithin(const Target& target, std::span<const table::ColumnStats> bounds) {
  using Op = table::Predicate::Op;
  table::Predicate keys;
  for (size_t i = 0; i < bounds.size(); ++i) {
    const table::Field& key = target.columns[target.keys[i]];
    if (table::IsNull(bounds[i].lower) || table::IsNull(bounds[i].upper)) continue;
    keys.children.push_back({Op::kGreaterOrEqual, key.id, bounds[i].lower, key.type.id});
    keys.children.push_back({Op::kLessOrEqual, key.id, bounds[i].upper, key.type.id});
  }
  return keys;
}

std::string DescribeKey(const Target& target, const DataChunk& rows, idx_t row) {
  return duck::DescribeValues(table::Names(target.KeyFields()),
                              duck::FirstColumns(rows, target.keys.size()), row);
}

}  // namespace tarn::cdc
