#pragma once

#include "sql/parser/script_reader.h"

namespace tarn::pipeline {

// The values of a pipeline's ${name} parameters, by name.
using ParameterValues = std::map<std::string, std::string>;

// Parses one of a pipeline's scripts, a statement at a time. Parameters get their values after the
// text has been cut into tokens, so no value can end a string or add to a statement, and errors
// point into the text as it was written.
class ScriptParser {
 public:
  // A parameter that `values` lacks comes from the environment. Fails if it is not there either.
  ScriptParser(ClientContext& context, const std::string& text, const ParameterValues& values);

  // Returns null after the last statement.
  dd::unique_ptr<dd::SQLStatement> Next();
  // The values of the parameters in the statement that Next has just returned, as one text.
  const std::string& last_values() const { return last_values_; }
  // The names of the parameters in the statements so far.
  const std::set<std::string>& names() const { return names_; }

 private:
  std::string ValueOf(const std::string& name, size_t offset);
  void FillQuoted(dd::MatcherToken& token);
  sql::Tokens Fill(sql::Tokens tokens);

  const ParameterValues& values_;
  sql::ScriptReader reader_;
  std::multimap<size_t, std::string> used_;  // The values that were used, by their offset.
  std::set<std::string> names_;
  std::string last_values_;
};

}  // namespace tarn::pipeline
