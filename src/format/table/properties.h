#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/table/commit.h"

// Reading table properties. A value that makes no sense is an error.
namespace tarn::table {

void Apply(const PropertyChanges& changes, Properties& properties);

std::optional<std::string> TextProperty(const Properties& properties, const std::string& key);
std::optional<int64_t> NumberProperty(const Properties& properties, const std::string& key,
                                      int64_t least);

// In lower case. The first choice is the default.
std::string ChoiceProperty(const Properties& properties, const std::string& key,
                           const std::vector<std::string>& choices);

bool FlagProperty(const Properties& properties, const std::string& key, bool otherwise);

}  // namespace tarn::table
