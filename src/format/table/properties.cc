#include "format/table/properties.h"

#include "base/options.h"

namespace tarn::table {

void Apply(const PropertyChanges& changes, Properties& properties) {
  for (const auto& [key, value] : changes) {
    properties.erase(key);
    if (value) properties[key] = *value;
  }
}

bool FlagProperty(const Properties& properties, const std::string& key, bool otherwise) {
  return FindChoice<bool>(properties, key, {{"true", true}, {"false", false}}).value_or(otherwise);
}

}  // namespace tarn::table
