#pragma once

#include <string>

#include "format/table/commit.h"

// Helpers for table properties, beyond the readers in base/options.h.
namespace tarn::table {

// Sets or removes each property that `changes` names.
void Apply(const PropertyChanges& changes, Properties& properties);

// Reads a boolean property. Unlike FindFlag, this accepts only true and false, as the other engines
// that read a table do.
bool FlagProperty(const Properties& properties, const std::string& key, bool otherwise);

}  // namespace tarn::table
