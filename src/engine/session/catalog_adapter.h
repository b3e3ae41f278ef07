#pragma once

#include "catalog/catalog.h"
#include "engine/duck/duckdb.h"

// Presents Tarn's catalogs to DuckDB as attached databases.
namespace tarn::engine {

// Registers the storage extension that AttachCatalogs needs. Call it once for each database.
void RegisterCatalogAdapter(dd::DatabaseInstance& db);

// Shows the session's catalogs to DuckDB's binder and information_schema, with each namespace as
// one flat schema. The attached catalogs are read-only, since Tarn's own commands make every
// change. Call this function between statements.
void AttachCatalogs(ClientContext& context);

}  // namespace tarn::engine
