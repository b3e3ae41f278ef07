#pragma once

#include "bridge/duckdb.h"
#include "table/schema.h"

// A table reference is parsed into a call of one function, which resolves it each time that it is
// bound. So references work alike in queries, views, macros and prepared statements.
namespace tarn::sql {

constexpr const char* kRelationFunction = "tarn_relation";

void RegisterRelations(dd::ExtensionLoader& loader);

// If `ref` turns out to be files, they get the `expected` columns and say where each row is from.
void ExpectColumns(dd::TableRef& ref, std::vector<table::Field> expected);

}  // namespace tarn::sql
