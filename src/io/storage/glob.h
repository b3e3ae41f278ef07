#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// Matches paths against patterns that have the wildcards *, ?, [...] and **.
namespace tarn::storage {

bool HasWildcard(std::string_view path);

// The part of `path` up to and including the last slash before its first wildcard.
std::string GlobRoot(const std::string& path);

// Whether a name starts with . or _, which by convention means that the file holds no data.
bool IsHiddenName(std::string_view name);

// A pattern for the paths under some root folder. Each step matches one component of a path, as in
// a shell, except that the step ** matches any number of components.
struct GlobPattern {
  // `names` are the components of a path, relative to the root folder.
  bool Matches(std::span<const std::string> names) const;

  // Whether the pattern could match a path inside the subfolder whose components are `names`.
  bool MayMatchInside(std::span<const std::string> names) const;

  std::vector<std::string> steps;
  // If set, a hidden name matches only a step that itself starts with . or _.
  bool skips_hidden = false;
};

}  // namespace tarn::storage
