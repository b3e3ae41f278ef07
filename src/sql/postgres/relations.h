#pragma once

#include "encoding/pgwire/types.h"
#include "engine/duck/duckdb.h"

// The tables of pg_catalog that Tarn emulates.
namespace tarn::postgres {

// The table function that returns a pg_catalog table, given the table's name.
constexpr const char* kRelationFunction = "tarn_pg_catalog";

void RegisterRelations(dd::ExtensionLoader& loader);

// The OID of each emulated table, by name.
const std::map<std::string, pgwire::Oid>& SystemRelations();

}  // namespace tarn::postgres
