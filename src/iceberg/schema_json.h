#pragma once

#include <vector>

#include "base/json.h"
#include "table/table.h"

namespace tarn::iceberg {

table::Schema SchemaFromJson(const Json& json);

// Defaults are copied from the fields of `previous` that have the same ids.
Json SchemaToJson(const table::Schema& schema, int schema_id, const Json& previous);

std::vector<table::NameMapping> NameMappingFromJson(const Json& json);

}  // namespace tarn::iceberg
