#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::postgres {

// Registers tarn_pg(table, key), the function that PostgreSQL's catalog functions are rewritten
// into. It returns the text that one of these lookup tables has for a key, or null:
//
//   class, type, namespace    the OID, by name or by OID; and with "_name" added, the name
//   role_name                 by OID
//   visible                   whether a relation is in the current namespace, by OID
//   comment, definition       by OID and a column's position, as in "20417.0"
//   setting                   by name
void RegisterLookups(dd::ExtensionLoader& loader);

}  // namespace tarn::postgres
