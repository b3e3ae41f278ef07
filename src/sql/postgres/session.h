#pragma once

#include "engine/duck/duckdb.h"

// What PostgreSQL's clients expect of a session beyond our own SQL: its settings, and pg_catalog.
namespace tarn::postgres {

void RegisterFunctions(dd::ExtensionLoader& loader);

// Makes the session such a client's. See SessionOptions::postgres.
void Begin(ClientContext& context, const std::map<std::string, std::string>& parameters);

// One of PostgreSQL's, if the session has those; or else one of the engine's.
std::optional<std::string> Setting(ClientContext& context, const std::string& name);

// In such a session, turns a query's uses of pg_catalog into ours.
void Adapt(ClientContext& context, dd::SQLStatement& statement);

}  // namespace tarn::postgres
