#pragma once

#include "engine/duck/duckdb.h"
#include "replica/definition.h"

namespace tarn::replica {

// What a check of a replica has found.
struct Findings {
  std::vector<std::string> problems;  // Each says how to fix it.
  std::vector<std::string> warnings;
  std::vector<std::string> tables;  // The names of the source's tables that can be replicated.
};

// Tests the source's settings, the role's rights and each table, and changes nothing. The session
// is left seeing the tables that the replica would create, so that what reads them can be checked
// too.
Findings Check(ClientContext& context, const Definition& definition);

}  // namespace tarn::replica
