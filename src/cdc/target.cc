#include "cdc/target.h"

#include "base/text.h"
#include "bridge/types.h"

namespace tarn::cdc {

Types Target::EventTypes() const {
  Types types = bridge::ToDuck(columns);
  types.insert(types.end(), {LogicalType::BLOB, LogicalType::BLOB, LogicalType::BOOLEAN,
                             LogicalType::UBIGINT, LogicalType::UBIGINT});
  return types;
}

std::vector<table::Field> Target::KeyFields() const {
  std::vector<table::Field> result;
  for (const size_t key : keys) result.push_back(columns[key]);
  return result;
}

const Vector& VectorAt(const DataChunk& rows, std::span<const size_t> path) {
  const Vector* vector = &rows.data[path.front()];
  for (const size_t child : path.subspan(1)) vector = &dd::StructVector::GetEntries(*vector)[child];
  return *vector;
}

std::vector<const Vector*> ColumnsAt(const DataChunk& rows, std::span<const size_t> positions) {
  std::vector<const Vector*> columns;
  for (const size_t position : positions) columns.push_back(&rows.data[position]);
  return columns;
}

std::vector<const Vector*> FirstColumns(const DataChunk& rows, size_t count) {
  std::vector<const Vector*> columns;
  for (size_t i = 0; i < count; ++i) columns.push_back(&rows.data[i]);
  return columns;
}

std::string DescribeValues(std::span<const std::string> names,
                           std::span<const Vector* const> columns, idx_t row) {
  constexpr size_t kMostColumns = 12;
  std::vector<std::string> parts;
  for (size_t i = 0; i < std::min(columns.size(), kMostColumns); ++i) {
    parts.push_back(Format("{} = {}", names[i], Excerpt(columns[i]->GetValue(row).ToString())));
  }
  if (columns.size() > kMostColumns) parts.emplace_back("...");
  return Join(parts, ", ");
}

std::string DescribeKey(const Target& target, const DataChunk& rows, idx_t row) {
  return DescribeValues(table::Names(target.KeyFields()), FirstColumns(rows, target.keys.size()),
                        row);
}

}  // namespace tarn::cdc
