#pragma once

#include <map>
#include <set>
#include <string>

#include "format/iceberg/metadata/metadata.h"

// The table properties that name columns: the name mapping, and settings for single columns.
namespace tarn::iceberg {

constexpr const char* kNameMappingKey = "schema.name-mapping.default";

// Which statistics a manifest may record for one column.
struct MetricsMode {
  bool has_counts = true;
  size_t bound_length = 16;  // The length to truncate bounds to, or 0 for no bounds.
};

// The mode of each field of the current schema, by its id.
std::map<int, MetricsMode> MetricsModes(const TableMetadata& metadata);

// Updates the properties in `document` that name columns, when the schema of `base` becomes
// `schema`.
void FollowSchemaChange(const TableMetadata& base, const table::Schema& schema, Json& document);

// The names that the name mapping gives to one field in `base`, and to another in `next`.
std::set<std::string> ReassignedNames(const TableMetadata& base, const TableMetadata& next);

}  // namespace tarn::iceberg
