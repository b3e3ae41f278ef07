#pragma once

#include <vector>

#include "base/json.h"
#include "format/table/table.h"

// Converts schemas and name mappings from and to the JSON of Iceberg's metadata.
namespace tarn::iceberg {

table::Schema SchemaFromJson(const Json& json);

Json SchemaToJson(const table::Schema& schema, int schema_id);

std::vector<table::NameMapping> NameMappingFromJson(const Json& json);

}  // namespace tarn::iceberg
