#include "engine/files/options.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"

namespace tarn::files {
namespace {

[[noreturn]] void FailOption(const std::string& key, std::string_view wanted,
                             const std::string& value) {
  Fail(sqlstate::kBadParameter, "The '{}' must be {}, not '{}'", key, wanted, Excerpt(value));
}

}  // namespace

std::optional<std::string> Options::Text(const std::string& key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<bool> Options::Flag(const std::string& key) const {
  const auto text = Text(key);
  if (text && !ParseBoolean(*text)) FailOption(key, "true or false", *text);
  return text ? ParseBoolean(*text) : std::nullopt;
}

std::optional<int64_t> Options::Count(const std::string& key) const {
  const auto text = Text(key);
  if (!text) return std::nullopt;
  const int64_t count = ParseInteger(*text).value_or(-1);
  if (count < 0 || count > INT32_MAX) FailOption(key, "a whole number from 0", *text);
  return count;
}

std::optional<char> Options::Character(const std::string& key) const {
  const auto text = Text(key);
  if (!text) return std::nullopt;
  if (text == "\\t") return '\t';
  if (text->size() != 1 || text == "\n" || text == "\r")
    FailOption(key, "one plain character", *text);
  return text->front();
}

size_t Options::Choice(const std::string& key, const std::vector<std::string>& choices) const {
  const std::string text = Text(key).value_or(choices.front());
  const auto found = std::ranges::find(choices, Lower(text));
  if (found == choices.end()) FailOption(key, "one of " + Join(choices, ", "), text);
  return found - choices.begin();
}

table::Properties WithOurNames(const table::Properties& properties) {
  static const table::Properties kNames = {{"drill.strict", "strict"},
                                           {"drill.format", "format"},
                                           {"drill.default", "default"},
                                           {"drill.blank-as", "blank_as"},
                                           {"drill.special", "hidden"},
                                           {"drill.text.extractheader", "header"},
                                           {"drill.text.fielddelimiter", "delimiter"},
                                           {"drill.text.quote", "quote"},
                                           {"drill.text.escape", "escape"},
                                           {"drill.text.comment", "comment"},
                                           {"drill.text.trim", "trim"},
                                           {"drill.text.parsequotes", "parse_unescaped_quotes"},
                                           {"drill.logregex.regex", "regex"},
                                           {"drill.logregex.maxerrors", "max_errors"},
                                           {"defaultpath", "dataset"}};
  table::Properties renamed;
  for (const auto& [key, value] : properties) {
    const std::string name = Lower(key);
    if (name == "drill.text.linedelimiter") {
      if (value.find_first_not_of("\r\n\\rn") != std::string::npos)
        FailOption(key, "a line end", value);
    } else if (name != "drill.text.skipfirstline") {
      renamed[kNames.contains(name) ? kNames.at(name) : name] = value;
    } else if (Options(properties).Flag(key) == true) {
      renamed["skip_first_line"] = value;
    }
  }
  // For Drill, that line is the header, whether or not it is read.
  if (renamed.erase("skip_first_line") > 0 && Options(renamed).Flag("header") != true)
    renamed.insert({{"header", "false"}, {"skip", "1"}});
  return renamed;
}

}  // namespace tarn::files
