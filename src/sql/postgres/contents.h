#pragma once

#include "sql/postgres/directory.h"

// Builds the rows of the pg_catalog tables that are not always empty, with one function for each.
namespace tarn::postgres {

// A row's values by column name. A column that is left out gets its default from relations.cc.
using PgCatalogRow = std::map<std::string_view, Value>;
using PgCatalogRows = std::vector<PgCatalogRow>;

PgCatalogRows AccessMethods(ObjectDirectory& directory);
PgCatalogRows Attributes(ObjectDirectory& directory);
PgCatalogRows Classes(ObjectDirectory& directory);
PgCatalogRows Constraints(ObjectDirectory& directory);
PgCatalogRows Databases(ObjectDirectory& directory);
PgCatalogRows Defaults(ObjectDirectory& directory);
PgCatalogRows Descriptions(ObjectDirectory& directory);
PgCatalogRows Indexes(ObjectDirectory& directory);
PgCatalogRows Keywords(ObjectDirectory& directory);
PgCatalogRows Namespaces(ObjectDirectory& directory);
PgCatalogRows Roles(ObjectDirectory& directory);
PgCatalogRows SettingRows(ObjectDirectory& directory);
PgCatalogRows Tables(ObjectDirectory& directory);
PgCatalogRows Tablespaces(ObjectDirectory& directory);
PgCatalogRows TypeRows(ObjectDirectory& directory);
PgCatalogRows Views(ObjectDirectory& directory);

}  // namespace tarn::postgres
