#pragma once

#include "base/options.h"
#include "format/table/commit.h"
#include "sql/parser/syntax.h"

namespace tarn::sql {

// Adds TarnOptions, which is WITH ('key' = value, ...); TarnProperties, which is ('k' = 'v'); and
// TarnUnset, which is [IF EXISTS] ('k').
void AddOptionSyntax(Grammar& grammar);

// An expression that gives the options, other than `left_out`, as a struct; or null.
ParsedExpr ParseOptions(const Syntax& options, std::string_view left_out = "");

// Refuses reserved keys, naming what sets them. Views have the same ones as tables.
table::Properties ParseProperties(const Syntax& properties, bool of_table);

// The TarnProperty pairs within a rule, of which no key is reserved.
table::Properties ParsePairs(const Syntax& list);

// The TarnProperties to set, or the TarnUnset, of a command.
class PropertyEdit {
 public:
  PropertyEdit(const Syntax& command, bool of_table);

  // What it does to the `current` properties of `owner`.
  table::PropertyChanges Of(const table::Properties& current, const std::string& owner) const;

 private:
  table::PropertyChanges changes_;
  bool if_exists_ = false;
};

// Whether a property has a clause or a command of its own, or is Tarn's.
bool IsReserved(const std::string& key, bool of_table);

// The evaluated options of one relation or command. They are SQL values, so unlike those of an
// OptionMap they have types, and may be lists.
class Options {
 public:
  // `values` is such a struct, or null. Any key that is not `known` is an error that lists those.
  Options(const Value& values, const std::vector<std::string>& known, std::string_view owner);

  // The options as text, for the readers in base/options.h.
  const OptionMap& texts() const { return texts_; }

  // Refuses a value of any other type than text.
  std::optional<std::string> Text(const std::string& key) const;

  // False if the option is absent.
  bool Flag(const std::string& key) const { return FindFlag(texts_, key).value_or(false); }

  // A list, or one text of names separated by commas.
  std::optional<std::vector<std::string>> Names(const std::string& key) const;

  // Every option as text, for those that another layer checks.
  static table::Properties Texts(const Value& values);

  // Reads a MAP option, whether or not it will turn out to be known.
  static std::map<std::string, std::string> Map(const Value& values, const std::string& key);

 private:
  std::map<std::string, Value> values_;
  OptionMap texts_;
};

}  // namespace tarn::sql
