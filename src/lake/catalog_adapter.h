#pragma once

#include "bridge/duckdb.h"
#include "catalog/catalog.h"

namespace tarn::lake {

// Shows `catalog` to DuckDB's binder and information_schema, each namespace as one flat schema.
// It only reads: our own commands make every change.
void AttachCatalog(ClientContext& context, const catalog::Catalog& catalog);

}  // namespace tarn::lake
