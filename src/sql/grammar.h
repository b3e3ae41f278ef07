#pragma once

#include "engine/duck/duckdb.h"

// Tarn's SQL grammar: DuckDB's queries, extended with Tarn's commands, table references and types.
namespace tarn::sql {

class Grammar;

// Compiles Tarn's grammar, with the rules that `add_more` adds unless it is null. Compiling takes
// some milliseconds, so callers should keep the result.
dd::shared_ptr<dd::CompiledGrammar> CompileGrammar(void (*add_more)(Grammar&));

// Makes the session parse statements with Tarn's grammar.
void UseGrammar(ClientContext& context);

// Registers the functions, type names and settings that Tarn's parsed statements rely on.
void RegisterFunctions(dd::ExtensionLoader& loader);

}  // namespace tarn::sql
