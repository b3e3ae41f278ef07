#pragma once

#include <string>

#include "format/table/commit.h"

// What table properties need beyond the readers in base/options.h.
namespace tarn::table {

void Apply(const PropertyChanges& changes, Properties& properties);

// Unlike FindFlag, this takes only true and false, as the other engines that read a table do.
bool FlagProperty(const Properties& properties, const std::string& key, bool otherwise);

}  // namespace tarn::table
