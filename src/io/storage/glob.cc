#include "io/storage/glob.h"

#include <fnmatch.h>

namespace tarn::storage {
namespace {

constexpr const char* kWildcards = "*?[";

// Whether `names` match all of `steps` or, if `leaves_steps` is set, match with steps left over.
bool MatchSteps(std::span<const std::string> names, std::span<const std::string> steps,
                bool skips_hidden, bool leaves_steps) {
  if (names.empty()) return steps.empty() != leaves_steps;
  if (steps.empty()) return false;
  const auto match_from = [&](size_t name, size_t step) {
    return MatchSteps(names.subspan(name), steps.subspan(step), skips_hidden, leaves_steps);
  };
  const bool spans_folders = steps[0] == "**";
  if (spans_folders && match_from(0, 1)) return true;
  if (skips_hidden && IsHiddenName(names[0]) && !IsHiddenName(steps[0])) return false;
  if (spans_folders) return match_from(1, 0) || (names.size() == 1 && match_from(1, 1));
  return ::fnmatch(steps[0].c_str(), names[0].c_str(), 0) == 0 && match_from(1, 1);
}

}  // namespace

bool HasWildcard(std::string_view path) { return path.find_first_of(kWildcards) != path.npos; }

std::string GlobRoot(const std::string& path) {
  return path.substr(0, path.rfind('/', path.find_first_of(kWildcards)) + 1);
}

bool IsHiddenName(std::string_view name) { return name.starts_with('.') || name.starts_with('_'); }

bool GlobPattern::Matches(std::span<const std::string> names) const {
  return MatchSteps(names, steps, skips_hidden, false);
}

bool GlobPattern::MayMatchInside(std::span<const std::string> names) const {
  return MatchSteps(names, steps, skips_hidden, true);
}

}  // namespace tarn::storage
