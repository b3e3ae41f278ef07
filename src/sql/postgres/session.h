#pragma once

#include "engine/duck/duckdb.h"

// What PostgreSQL's clients expect of a session beyond Tarn's SQL: their settings, and pg_catalog.
namespace tarn::postgres {

void RegisterFunctions(dd::ExtensionLoader& loader);

// Sets the session up for a PostgreSQL client, given the parameters of the client's startup
// message. See SessionOptions::postgres.
void Begin(ClientContext& context, const std::map<std::string, std::string>& parameters);

// Returns a PostgreSQL setting if the session has one of that name, and otherwise the engine's
// setting. Returns nullopt if the name is unknown.
std::optional<std::string> Setting(ClientContext& context, const std::string& name);

// Rewrites a statement's uses of pg_catalog and of PostgreSQL's functions and types into Tarn's.
// Does nothing unless the session is a PostgreSQL client's.
void Adapt(ClientContext& context, dd::SQLStatement& statement);

}  // namespace tarn::postgres
