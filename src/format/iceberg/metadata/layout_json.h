#pragma once

#include <functional>
#include <vector>

#include "base/json.h"
#include "format/table/files/partition.h"

// Partition specs and sort orders in table metadata.
namespace tarn::iceberg {

// Returns the column with that id as it last was, and so with its widest type. Returns null if the
// table never had the column.
using FindColumn = std::function<const table::Field*(int id)>;

table::PartitionSpec SpecFromJson(int id, const Json& fields, const FindColumn& find_column);
Json SpecFieldsToJson(const std::vector<table::PartitionField>& fields);
table::SortOrder SortOrderFromJson(const Json& json);

// Makes `fields` the default spec, reusing the ids of equal fields and of an equal spec.
void SetPartitioning(Json& document, const table::Schema& schema,
                     std::vector<table::PartitionField> fields);

// Renames the partition fields that have the name of a column. Iceberg allows that only for a field
// that is the column's identity.
void RenameClashingPartitionFields(Json& document, const table::Schema& schema);

}  // namespace tarn::iceberg
