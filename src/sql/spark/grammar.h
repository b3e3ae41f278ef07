#pragma once

#include "sql/parser/syntax.h"

// Spark's grammar. It replaces DuckDB's rules for expressions, queries and table references, so
// Tarn's commands take Spark's expressions without knowing it. Any syntax that is not written out
// in this folder is an error, rather than something with DuckDB's meaning.
namespace tarn::sql {

void AddSparkSyntax(Grammar& grammar);

}  // namespace tarn::sql
