#pragma once

#include "catalog/catalog.h"
#include "engine/duck/duckdb.h"

namespace tarn::engine {

// Lets AttachCatalogs work in this database.
void RegisterCatalogAdapter(dd::DatabaseInstance& db);

// Shows the session's catalogs to DuckDB's binder and information_schema, each namespace as one
// flat schema. They only read: our own commands make every change. Call it between statements.
void AttachCatalogs(ClientContext& context);

}  // namespace tarn::engine
