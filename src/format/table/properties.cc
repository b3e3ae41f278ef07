#include "format/table/properties.h"

#include <algorithm>
#include "base/options.h"
#include "base/text.h"

namespace tarn::table {

void Apply(const PropertyChanges& changes, Properties& properties) {
  for (const auto& [key, value] : changes) {
    properties.erase(key);
    if (value) properties[key] = *value;
  }
}

PropertyChanges MissingProperties(const TableDefinition& table, const Properties& wanted) {
  PropertyChanges missing;
  for (const auto& [key, value] : wanted) {
    const auto is_set = [&](const auto& property) {
      return EqualsFolded(property.first, key) && EqualsFolded(property.second, value);
    };
    if (std::ranges::none_of(table.description().to_recreate, is_set)) missing[key] = value;
  }
  return missing;
}

bool FlagProperty(const Properties& properties, const std::string& key, bool otherwise) {
  return FindChoice<bool>(properties, key, {{"true", true}, {"false", false}}).value_or(otherwise);
}

}  // namespace tarn::table
