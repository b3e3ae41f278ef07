#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::storage {

bool HasWildcard(std::string_view path);

// The folder in which the first wildcard of `path` stands, with its last slash.
std::string GlobRoot(const std::string& path);

// Whether a name starts with . or _, which marks a file that holds no data.
bool IsHiddenName(std::string_view name);

// A pattern for the paths beneath some folder. Each of its steps matches one name of a path, as in
// a shell, but the step ** spans folders.
struct GlobPattern {
  // `names` are the steps of a path from that folder.
  bool Matches(std::span<const std::string> names) const;

  // Whether a path inside the folder that `names` lead to may match.
  bool MayMatchInside(std::span<const std::string> names) const;

  std::vector<std::string> steps;
  bool skips_hidden = false;  // A hidden name then matches only a step that starts as one does.
};

}  // namespace tarn::storage
