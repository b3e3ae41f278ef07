#pragma once

#include "sql/parser/syntax.h"

namespace tarn::sql {

// Adds the syntax for paths into a VARIANT: v:a.b[0] means variant_get(v, '$.a.b[0]').
void AddPathSyntax(Grammar& grammar);

}  // namespace tarn::sql
