#include "format/table/properties.h"

#include <algorithm>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"

namespace tarn::table {

void Apply(const PropertyChanges& changes, Properties& properties) {
  for (const auto& [key, value] : changes) {
    properties.erase(key);
    if (value) properties[key] = *value;
  }
}

std::optional<std::string> TextProperty(const Properties& properties, const std::string& key) {
  const auto found = properties.find(key);
  return found == properties.end() ? std::nullopt : std::optional(found->second);
}

std::optional<int64_t> NumberProperty(const Properties& properties, const std::string& key,
                                      int64_t least) {
  const auto found = properties.find(key);
  if (found == properties.end()) return std::nullopt;
  if (const auto number = ParseInteger(found->second); number && *number >= least) return number;
  Fail(sqlstate::kBadParameter,
       "The property '{}' cannot be '{}'. It takes a whole number, at least {}.", key,
       Excerpt(found->second), least);
}

std::string ChoiceProperty(const Properties& properties, const std::string& key,
                           const std::vector<std::string>& choices) {
  const auto found = properties.find(key);
  std::string value = found == properties.end() ? choices[0] : Lower(found->second);
  if (std::ranges::count(choices, value) > 0) return value;
  Fail(sqlstate::kBadParameter, "The property '{}' cannot be '{}'. It takes one of: {}.", key,
       Excerpt(found->second), Join(choices, ", "));
}

bool FlagProperty(const Properties& properties, const std::string& key, bool otherwise) {
  return properties.contains(key) ? ChoiceProperty(properties, key, {"true", "false"}) == "true"
                                  : otherwise;
}

}  // namespace tarn::table
