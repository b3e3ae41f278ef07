#pragma once

#include <functional>
#include <vector>

#include "base/json.h"
#include "format/table/files/partition.h"

// Partition specs and sort orders in table metadata.
namespace tarn::iceberg {

// Gives the widest form that a column has had, or null.
using FindColumn = std::function<const table::Field*(int id)>;

table::PartitionSpec SpecFromJson(int id, const Json& fields, const FindColumn& find_column);
Json SpecFieldsToJson(const std::vector<table::PartitionField>& fields);
table::SortOrder SortOrderFromJson(const Json& json);

// Makes `fields` the default spec, reusing the ids of equal fields and of an equal spec.
void SetPartitioning(Json& document, const table::Schema& schema,
                     std::vector<table::PartitionField> fields);

// Iceberg lets a partition field share a column's name only if it is that column's identity.
void RenameClashingPartitionFields(Json& document, const table::Schema& schema);

}  // namespace tarn::iceberg
