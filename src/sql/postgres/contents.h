#pragma once

#include "sql/postgres/directory.h"

// The rows of those tables of pg_catalog that have any.
namespace tarn::postgres {

// By column. One that is left out has its table's usual value.
using Row = std::map<std::string_view, Value>;
using Rows = std::vector<Row>;

Rows AccessMethods(Directory& directory);
Rows Attributes(Directory& directory);
Rows Classes(Directory& directory);
Rows Constraints(Directory& directory);
Rows Databases(Directory& directory);
Rows Defaults(Directory& directory);
Rows Descriptions(Directory& directory);
Rows Indexes(Directory& directory);
Rows Keywords(Directory& directory);
Rows Namespaces(Directory& directory);
Rows Roles(Directory& directory);
Rows SettingRows(Directory& directory);
Rows Tables(Directory& directory);
Rows TableSpaces(Directory& directory);
Rows TypeRows(Directory& directory);
Rows Views(Directory& directory);

}  // namespace tarn::postgres
