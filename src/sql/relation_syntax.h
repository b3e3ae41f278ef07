#pragma once

#include "sql/names.h"
#include "sql/options.h"

namespace tarn::sql {

// Puts our table references in the place of DuckDB's. TarnSource is one without its alias.
void AddRelationSyntax(Grammar& grammar);

TableRefPtr ParseSource(const Syntax& source);

// The name that qualifies the reference's columns.
std::string AliasOf(const dd::TableRef& ref);

}  // namespace tarn::sql
