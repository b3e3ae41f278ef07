#include "format/table/schema/shredding.h"

#include "base/limits.h"
#include "base/options.h"
#include "base/text.h"
#include "encoding/variant/path.h"
#include "format/table/properties.h"

namespace tarn::table {

Shredding ReadShredding(const Properties& properties) {
  const std::string text = FindText(properties, kShreddingKey).value_or("none");
  if (EqualsFolded(text, "none")) return {};
  if (EqualsFolded(text, "auto")) return {.is_automatic = true};
  const auto refuse = [&] {
    Fail(sqlstate::kBadParameter,
         "The property '{}' cannot be '{}'. It takes 'none', 'auto', or up to {} paths of 1 to {} "
         "keys each, as in '$.kind, $.user.id'.",
         kShreddingKey, Excerpt(text), limits::kShreddedPaths, limits::kShreddedDepth);
  };
  if (!Trim(text).starts_with('$')) refuse();

  Shredding shredding;
  for (const variant::Path& path : variant::ParsePaths(text)) {
    std::vector<std::string>& keys = shredding.paths.emplace_back();
    for (const variant::Step& step : path) {
      const auto* key = std::get_if<std::string>(&step);
      key != nullptr && !key->empty() ? keys.push_back(*key) : refuse();
    }
    if (keys.empty() || keys.size() > limits::kShreddedDepth) refuse();
  }
  if (shredding.paths.size() > limits::kShreddedPaths) refuse();
  return shredding;
}

}  // namespace tarn::table
