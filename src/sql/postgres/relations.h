#pragma once

#include "encoding/pgwire/types.h"
#include "engine/duck/duckdb.h"

// The tables of pg_catalog.
namespace tarn::postgres {

// It takes a table's name.
constexpr const char* kRelationFunction = "tarn_pg_catalog";

void RegisterRelations(dd::ExtensionLoader& loader);

// By name.
const std::map<std::string, pgwire::Oid>& SystemRelations();

}  // namespace tarn::postgres
