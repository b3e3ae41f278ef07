#pragma once

#include "base/options.h"
#include "format/table/commit.h"
#include "sql/parser/syntax.h"

// Parsing and reading the options of statements, and the properties of tables and namespaces.
namespace tarn::sql {

// Adds TarnOptions, which is WITH ('key' = value, ...); TarnProperties, which is ('k' = 'v'); and
// TarnUnset, which is [IF EXISTS] ('k').
void AddOptionSyntax(Grammar& grammar);

// Returns an expression for a struct of all the options but `left_out`. If there are no others, the
// expression is a SQL NULL.
ParsedExpr ParseOptions(const Syntax& options, std::string_view left_out = "");

// Parses a TarnProperties. A reserved key is an error, which says how to set that property instead.
// `of_table` is true for a table or a view, and false for a namespace.
table::Properties ParseProperties(const Syntax& properties, bool of_table);

// Parses the TarnProperty pairs within `list`, without checking for reserved keys.
table::Properties ParsePairs(const Syntax& list);

// The SET or UNSET clause of an ALTER command that changes properties.
class PropertyEdit {
 public:
  PropertyEdit(const Syntax& command, bool of_table);

  // Returns the changes to make to `current`. Unsetting a missing key fails, with a message that
  // names `owner`, unless the command says IF EXISTS.
  table::PropertyChanges Of(const table::Properties& current, const std::string& owner) const;

 private:
  table::PropertyChanges changes_;
  bool if_exists_ = false;
};

// Whether users cannot set a property directly, because a clause or a command sets it, or Tarn
// does.
bool IsReserved(const std::string& key, bool of_table);

// The evaluated options of one table reference or command. Unlike the strings of an OptionMap,
// these options are SQL values, so they have types and may be lists.
class EvaluatedOptions {
 public:
  // `values` is the result of an expression from ParseOptions. A key that is not in `known` is an
  // error, which names `owner` and lists the known keys.
  EvaluatedOptions(const Value& values, const std::vector<std::string>& known,
                   std::string_view owner);

  // The options as text, for the readers in base/options.h.
  const OptionMap& texts() const { return texts_; }

  // Returns nullopt if the option is absent. Fails if its value is not a string.
  std::optional<std::string> Text(const std::string& key) const;

  // False if the option is absent.
  bool Flag(const std::string& key) const { return FindFlag(texts_, key).value_or(false); }

  // Reads an option that is either a list of names or one string of comma-separated names.
  std::optional<std::vector<std::string>> Names(const std::string& key) const;

  // Converts every option to text without checking the keys, for options that another layer checks.
  static table::Properties Texts(const Value& values);

  // Reads one MAP option without checking the keys, for use before the valid keys are known.
  static std::map<std::string, std::string> Map(const Value& values, const std::string& key);

 private:
  std::map<std::string, Value> values_;
  OptionMap texts_;
};

}  // namespace tarn::sql
