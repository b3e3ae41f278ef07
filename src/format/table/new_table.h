#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "format/table/change.h"
#include "format/table/files/partition.h"
#include "format/table/schema/schema.h"

namespace tarn::table {

// What CREATE TABLE says of a table that does not exist yet.
struct NewTable {
  // One term of PARTITIONED BY.
  struct PartitionTerm {
    std::vector<std::string> column;  // A path through structs.
    Transform transform;
    std::string name;  // Empty for the default name.
  };

  std::vector<Field> fields;  // They have no ids yet.
  std::vector<size_t> key_positions;
  Properties properties;
  std::optional<std::string> comment;
  std::vector<PartitionTerm> partitioning;
  std::string format;  // In lower case. Empty for the default, or for that of a replaced table.
  std::string owner;
  std::optional<std::string> location;
  std::map<std::string, std::string> checks;  // As Settings::checks.
};

// The partition field for a term of PARTITIONED BY. The field has no id yet.
PartitionField BindPartitionTerm(const Schema& schema, const NewTable::PartitionTerm& term);

}  // namespace tarn::table
