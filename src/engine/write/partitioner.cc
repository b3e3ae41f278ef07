#include "engine/write/partitioner.h"

#include "base/error.h"
#include "engine/duck/types/chunks.h"
#include "engine/duck/types/exact_values.h"
#include "engine/duck/types/transforms.h"
#include "engine/duck/types/types.h"

namespace tarn::engine {

Partitioner::Partitioner(const table::TableDefinition& table,
                         std::span<const table::Field> columns) {
  for (const table::PartitionField& field : table.spec()->fields) {
    Term& term = terms_.emplace_back(Term{field.transform});
    if (field.transform.kind == table::Transform::kVoid) continue;
    term.path = table::PathTo(columns, field.source_id);
    if (!term.path.empty()) term.source = *table::FindById(columns, field.source_id);
    if (!field.transform.Accepts(term.source.type.id)) {
      Fail(sqlstate::kUnsupported,
           "Rows cannot be written to {}: its partition field '{}' has an unknown transform, or no "
           "column that fits",
           table.name(), field.name);
    }
  }
}

void Partitioner::Number(DataChunk& rows, Cache& cache, std::vector<uint32_t>& numbers) {
  std::vector<Vector> values;
  for (const Term& term : terms_) {
    if (term.path.empty()) {
      values.emplace_back(Value(LogicalType::INTEGER), dd::count_t(rows.size()));
      continue;
    }
    if (term.path.size() > 1) rows.data[term.path[0]].Flatten();
    values.push_back(
        duck::ApplyTransform(term.transform, term.source, duck::VectorAt(rows, term.path)));
  }
  // A row reads back with its partition's value, so -0.0 cannot share a partition with 0.0.
  std::vector<Vector> exact;
  exact.reserve(values.size());
  std::vector<const Vector*> columns;
  for (const Vector& column : values)
    columns.push_back(&exact.emplace_back(duck::ExactValues(column)));
  const Vector key_vector = duck::EqualityKeys(columns);
  const auto* keys = FlatVector::GetData<string_t>(key_vector);
  numbers.resize(rows.size());
  std::string key;
  for (idx_t row = 0; row < numbers.size(); ++row) {
    if (row > 0 && keys[row] == keys[row - 1]) {
      numbers[row] = numbers[row - 1];
      continue;
    }
    key = View(keys[row]);
    const auto [entry, is_new] = cache.try_emplace(key);
    if (is_new) entry->second = Register(key, values, row);
    numbers[row] = entry->second;
  }
}

uint32_t Partitioner::Register(const std::string& key, const std::vector<Vector>& values,
                               idx_t row) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = numbers_.try_emplace(key, partitions_.size());
  if (is_new) {
    table::Partition& partition = partitions_.emplace_back();
    for (const Vector& column : values) partition.push_back(duck::ToLiteral(column.GetValue(row)));
  }
  return entry->second;
}

table::Partition Partitioner::PartitionOf(uint32_t number) const {
  const std::scoped_lock lock(mutex_);
  return partitions_[number];
}

}  // namespace tarn::engine
