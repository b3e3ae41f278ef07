#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "encoding/variant/value.h"

namespace tarn::variant {

// A key, or an index from 0.
using Step = std::variant<std::string, uint32_t>;
using Path = std::vector<Step>;

// Reads `$` followed by `.key`, `['key']`, `["key"]` and `[n]`. In quotes, a backslash makes a
// quote or a backslash after it plain.
Path ParsePath(std::string_view text);
// Paths with commas between them. A key with a comma or a space needs its quotes here.
std::vector<Path> ParsePaths(std::string_view text);
// The text that ParsePath reads as `path`.
std::string FormatPath(const Path& path);

// Follows one path through many values. It remembers where it found each key, and so searches only
// when documents change their shape. Not thread-safe.
class PathFinder {
 public:
  explicit PathFinder(Path path) : path_(std::move(path)), last_positions_(path_.size()) {}

  // Nothing if a key or an index is missing, or a step meets another kind of value.
  std::optional<Value> Find(const Metadata& metadata, const Value& value) {
    const std::string_view bytes = Locate(metadata, value.bytes());
    return bytes.empty() ? std::nullopt : std::optional(Value(bytes));
  }
  // The same for bytes that may go on past their value's end. Empty in the place of nothing.
  std::string_view Locate(const Metadata& metadata, std::string_view bytes);

 private:
  // Where a step's key was, by the object's size: documents that differ in an optional field are
  // then no surprise, in whatever order they come.
  using Positions = std::array<uint32_t, 16>;

  Path path_;
  std::vector<Positions> last_positions_;
};

}  // namespace tarn::variant
