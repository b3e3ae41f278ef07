#pragma once

#include "engine/duck/duckdb.h"

// Checks that refuse a statement because the session is read-only, sandboxed or in a transaction.
namespace tarn::sql {

// Fails if the session is read-only.
void CheckMayWrite(ClientContext& context);
// Fails if the session is read-only or in a transaction. Also notes in ImplicitTransaction that the
// statement changes the catalog.
void CheckMayChangeCatalog(ClientContext& context);

// Fails if the session is sandboxed. `what` names the refused feature, and begins the message.
void RefuseInSandbox(ClientContext& context, std::string_view what);

// Fails if `location` is in a local cache, or outside a sandboxed session's sandbox. Call it before
// storing a location in a catalog, because every sandboxed session can reach those locations.
void CheckMayReach(ClientContext& context, const std::string& location);

// Checks a statement that DuckDB is about to run. In a sandbox, it also limits the scope of a SET
// to the session.
void CheckRights(ClientContext& context, dd::SQLStatement& statement);

}  // namespace tarn::sql
