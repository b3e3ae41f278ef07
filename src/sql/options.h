#pragma once

#include "sql/syntax.h"
#include "table/commit.h"

namespace tarn::sql {

// Adds TarnOptions, which is WITH ('key' = value, ...), and TarnProperties, which is ('k' = 'v').
void AddOptionSyntax(Grammar& grammar);

// An expression that gives the options as a struct.
ParsedExpr ParseOptions(const Syntax& options);

// These refuse reserved keys, naming what sets them.
std::string ParsePropertyKey(const Syntax& key, bool of_table);
table::Properties ParseProperties(const Syntax& properties, bool of_table);

// The evaluated options of one relation or command.
class Options {
 public:
  // `values` is such a struct, or null. Any key that is not `known` is an error that lists those.
  Options(const Value& values, std::vector<std::string> known, std::string_view owner);

  std::optional<std::string> Text(const std::string& key) const;
  bool Flag(const std::string& key) const;

  // A list, or one text of names separated by commas.
  std::optional<std::vector<std::string>> Names(const std::string& key) const;

  // Reads a MAP option, whether or not it will turn out to be known.
  static std::map<std::string, std::string> Map(const Value& values, const std::string& key);

 private:
  std::map<std::string, Value> values_;
};

}  // namespace tarn::sql
