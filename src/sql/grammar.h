#pragma once

#include "engine/spark/dialect.h"

// Tarn's SQL grammar: DuckDB's queries, extended with Tarn's commands, table references and types.
namespace tarn::sql {

class Grammar;

// Adds rules to the grammar, such as those for PostgreSQL's clients. It may be null.
using MoreRules = void (*)(Grammar&);

// The grammar of a dialect. Each is compiled at its first use, which takes some milliseconds.
dd::shared_ptr<dd::CompiledGrammar> CompiledGrammarOf(ClientContext& context,
                                                      spark::Dialect dialect,
                                                      MoreRules add_more = nullptr);

// Gives the session the grammars of both dialects.
void UseGrammar(ClientContext& context, MoreRules add_more = nullptr);

// Registers the functions, type names and settings that Tarn's parsed statements rely on.
void RegisterFunctions(dd::ExtensionLoader& loader);

}  // namespace tarn::sql
