#pragma once

#include <map>
#include <set>
#include <string>

#include "format/iceberg/metadata/metadata.h"

// The table properties that name columns: the name mapping, and settings for single columns.
namespace tarn::iceberg {

constexpr const char* kNameMappingKey = "schema.name-mapping.default";

// What a manifest may say of one column's values.
struct MetricsMode {
  bool has_counts = true;
  size_t bound_length = 16;  // 0 for no bounds
};

// The mode of each field of the current schema, by its id.
std::map<int, MetricsMode> MetricsModes(const Metadata& metadata);

// Keeps those properties of `document` in step, when the schema of `base` becomes `schema`.
void FollowSchemaChange(const Metadata& base, const table::Schema& schema, Json& document);

// The names that the name mapping gives to one field in `base`, and to another in `next`.
std::set<std::string> ReassignedNames(const Metadata& base, const Metadata& next);

}  // namespace tarn::iceberg
