#pragma once

#include "bridge/duckdb.h"

namespace tarn::sql {

// Makes the session parse our SQL: DuckDB's queries, with our commands, relations and types.
void UseGrammar(ClientContext& context);

// The functions that our parse trees call.
void RegisterFunctions(dd::ExtensionLoader& loader);

}  // namespace tarn::sql
