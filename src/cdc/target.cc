#include "cdc/target.h"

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

std::string DescribeKey(const Target& target, const DataChunk& rows, idx_t row) {
  return bridge::DescribeValues(table::Names(target.KeyFields()),
                                bridge::FirstColumns(rows, target.keys.size()), row);
}

}  // namespace tarn::cdc
