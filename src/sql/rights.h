#pragma once

#include "engine/duck/duckdb.h"

// What a session may not do, because it is read-only, confined or in a transaction.
namespace tarn::sql {

void CheckMayWrite(ClientContext& context);
void CheckMayChangeCatalog(ClientContext& context);

// `what` begins a sentence.
void RefuseInSandbox(ClientContext& context, std::string_view what);

// For a location that a catalog is to hold, which every confined session could then reach.
void CheckMayReach(ClientContext& context, const std::string& location);

// For a statement that DuckDB runs. A confined session's settings are made its own.
void CheckRights(ClientContext& context, dd::SQLStatement& statement);

}  // namespace tarn::sql
