#pragma once

#include "sql/parser/syntax.h"

namespace tarn::sql {

// Adds v:a.b[0], which is variant_get(v, '$.a.b[0]').
void AddPathSyntax(Grammar& grammar);

}  // namespace tarn::sql
