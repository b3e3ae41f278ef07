#pragma once

#include <string>

#include "format/table/commit.h"
#include "format/table/definition.h"

// Helpers for table properties, beyond the readers in base/options.h.
namespace tarn::table {

// Sets or removes each property that `changes` names.
void Apply(const PropertyChanges& changes, Properties& properties);

// Returns those of `wanted` that the table does not have yet, ignoring case.
PropertyChanges MissingProperties(const TableDefinition& table, const Properties& wanted);

// Reads a boolean property. Unlike FindFlag, this accepts only true and false, as the other engines
// that read a table do.
bool FlagProperty(const Properties& properties, const std::string& key, bool otherwise);

}  // namespace tarn::table
