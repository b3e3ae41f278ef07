#pragma once

#include <optional>
#include <string>

#include "format/table/commit.h"

namespace tarn::files {

// Options as text. A value of the wrong form is an error when it is asked for.
class Options {
 public:
  explicit Options(table::Properties values) : values_(std::move(values)) {}

  std::optional<std::string> Text(const std::string& key) const;
  std::optional<bool> Flag(const std::string& key) const;
  std::optional<int64_t> Count(const std::string& key) const;
  // One character; \t is a tab.
  std::optional<char> Character(const std::string& key) const;
  // The position of the value among `choices`, or 0.
  size_t Choice(const std::string& key, const std::vector<std::string>& choices) const;

 private:
  table::Properties values_;
};

// With our names for Apache Drill's properties.
table::Properties WithOurNames(const table::Properties& properties);

}  // namespace tarn::files
