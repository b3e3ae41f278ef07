#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/name_table.h"

// Reads the options of statements, files and catalogs, and the properties of tables. Each Find
// function returns nothing if the key is absent, and fails if its value has the wrong form.
namespace tarn {

using OptionMap = std::map<std::string, std::string>;

// Fails with a message that the option must be `wanted`, such as "true or false".
[[noreturn]] void FailOption(std::string_view key, std::string_view wanted, std::string_view value);

// Fails if `options` has a key that is not in `known`, and lists the known keys. For the message,
// `owner` names the thing that takes the options.
void CheckOptionKeys(const OptionMap& options, const std::vector<std::string>& known,
                     std::string_view owner);

std::optional<std::string> FindText(const OptionMap& options, const std::string& key);

// Accepts any word that ParseBoolean accepts.
std::optional<bool> FindFlag(const OptionMap& options, const std::string& key);

std::optional<int64_t> FindInteger(const OptionMap& options, const std::string& key, int64_t min,
                                   int64_t max = INT64_MAX);

// An integer from 0 to INT32_MAX.
std::optional<int64_t> FindCount(const OptionMap& options, const std::string& key);

// One byte other than a line end. The two characters \t stand for a tab.
std::optional<char> FindCharacter(const OptionMap& options, const std::string& key);

// One of `words`, which must be in lower case. The option's own case does not matter.
std::optional<std::string> FindWord(const OptionMap& options, const std::string& key,
                                    const std::vector<std::string>& words);

// Like FindWord, but returns the value that `choices` has for the word.
template <typename T>
std::optional<T> FindChoice(const OptionMap& options, const std::string& key,
                            const std::vector<NameAndValue<T>>& choices) {
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) words.emplace_back(choice.first);
  const std::optional<std::string> word = FindWord(options, key, words);
  return word ? ValueByName<T>(choices, *word) : std::nullopt;
}

}  // namespace tarn
