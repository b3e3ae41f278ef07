#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::sql {

class Grammar;

// Ours, with any rules that `add_more` adds. It takes some milliseconds.
dd::shared_ptr<dd::CompiledGrammar> CompileGrammar(void (*add_more)(Grammar&));

// Makes the session parse our SQL: DuckDB's queries, with our commands, relations and types.
void UseGrammar(ClientContext& context);

// The functions that our parse trees call.
void RegisterFunctions(dd::ExtensionLoader& loader);

}  // namespace tarn::sql
