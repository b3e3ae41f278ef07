#include "engine/files/options.h"

#include "base/text.h"

namespace tarn::files {

table::Properties NormalizeOptionNames(const table::Properties& properties) {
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
    } else if (FindFlag(properties, key) == true) {
      renamed["skip_first_line"] = value;
    }
  }
  // In Drill, the skipped first line is the header, whether or not the header is read.
  if (renamed.erase("skip_first_line") > 0 && FindFlag(renamed, "header") != true)
    renamed.insert({{"header", "false"}, {"skip", "1"}});
  return renamed;
}

}  // namespace tarn::files
