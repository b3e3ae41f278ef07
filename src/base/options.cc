#include "base/options.h"

#include <algorithm>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"

namespace tarn {

void FailOption(std::string_view key, std::string_view wanted, std::string_view value) {
  Fail(sqlstate::kBadParameter, "The '{}' must be {}, not '{}'", key, wanted, Excerpt(value));
}

void CheckOptionKeys(const OptionMap& options, const std::vector<std::string>& known,
                     std::string_view owner) {
  for (const auto& [key, value] : options) {
    if (std::ranges::count(known, key) > 0) continue;
    Fail(sqlstate::kBadParameter, "'{}' is not an option of {}. {}", key, owner,
         known.empty() ? "It has none." : Format("The options are: {}.", Join(known, ", ")));
  }
}

std::optional<std::string> FindText(const OptionMap& options, const std::string& key) {
  const auto found = options.find(key);
  return found == options.end() ? std::nullopt : std::optional(found->second);
}

std::optional<bool> FindFlag(const OptionMap& options, const std::string& key) {
  const std::optional<std::string> text = FindText(options, key);
  if (!text) return std::nullopt;
  const std::optional<bool> flag = ParseBoolean(*text);
  if (!flag) FailOption(key, "true or false", *text);
  return flag;
}

std::optional<int64_t> FindInteger(const OptionMap& options, const std::string& key, int64_t min,
                                   int64_t max) {
  const std::optional<std::string> text = FindText(options, key);
  if (!text) return std::nullopt;
  const std::optional<int64_t> number = ParseInteger(*text);
  if (!number || *number < min) FailOption(key, Format("a whole number from {}", min), *text);
  if (*number > max) FailOption(key, Format("a whole number from {} to {}", min, max), *text);
  return number;
}

std::optional<int64_t> FindCount(const OptionMap& options, const std::string& key) {
  return FindInteger(options, key, 0, INT32_MAX);
}

std::optional<char> FindCharacter(const OptionMap& options, const std::string& key) {
  const std::optional<std::string> text = FindText(options, key);
  if (!text) return std::nullopt;
  if (text == "\\t") return '\t';
  if (text->size() != 1 || text == "\n" || text == "\r")
    FailOption(key, "one plain character", *text);
  return text->front();
}

std::optional<std::string> FindWord(const OptionMap& options, const std::string& key,
                                    const std::vector<std::string>& words) {
  const std::optional<std::string> text = FindText(options, key);
  if (!text) return std::nullopt;
  std::string word = Lower(*text);
  if (std::ranges::count(words, word) == 0) FailOption(key, "one of " + Join(words, ", "), *text);
  return word;
}

}  // namespace tarn
