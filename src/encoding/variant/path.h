#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "encoding/variant/value.h"

namespace tarn::variant {

// One step of a path: an object's key, or a zero-based array index.
using Step = std::variant<std::string, uint32_t>;
// The way from the root of a variant to a nested value, as in $.a[0].
using Path = std::vector<Step>;

// Parses `$` followed by any number of `.key`, `['key']`, `["key"]` and `[n]`. Within quotes, a
// backslash escapes the quote or another backslash.
Path ParsePath(std::string_view text);
// Parses a comma-separated list of paths. A key that contains a comma or a space must be quoted.
std::vector<Path> ParsePaths(std::string_view text);
// The text that ParsePath reads as `path`.
std::string FormatPath(const Path& path);

// Looks up one path in many variants. The finder caches the position at which it found each key, so
// it searches only when the documents' structure changes. Not thread-safe.
class PathFinder {
 public:
  explicit PathFinder(Path path) : path_(std::move(path)), last_positions_(path_.size()) {}

  // Returns nothing if a key or an index is missing, or a step meets the wrong kind of value.
  std::optional<Value> Find(const VariantMetadata& metadata, const Value& value) {
    const std::string_view bytes = Locate(metadata, value.bytes());
    return bytes.empty() ? std::nullopt : std::optional(Value(bytes));
  }
  // Like Find, but on raw bytes. Both `bytes` and the result may extend past the end of their
  // value. The result is empty if the path is not found.
  std::string_view Locate(const VariantMetadata& metadata, std::string_view bytes);

 private:
  // The position at which a step's key was last found, indexed by the object's size. Documents that
  // differ in an optional field therefore hit the cache in whatever order they come.
  using Positions = std::array<uint32_t, 16>;

  Path path_;
  std::vector<Positions> last_positions_;
};

}  // namespace tarn::variant
