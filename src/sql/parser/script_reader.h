#pragma once

#include <duckdb/parser/peg/matcher_token.hpp>

#include "engine/spark/dialect.h"

namespace tarn::sql {

using Tokens = dd::vector<dd::MatcherToken>;

// Parses a script one statement at a time, so that a statement can run before a later syntax error
// is found. The script starts in the session's dialect. A SET dialect in it changes how the rest is
// read, whether or not the caller has run that statement yet.
class ScriptReader {
 public:
  // Changes the tokens of one statement before they are parsed.
  using Filter = std::function<Tokens(Tokens)>;

  // `script` must outlive the reader.
  ScriptReader(ClientContext& context, const std::string& script, Filter filter = nullptr);

  // Returns null after the last statement.
  dd::unique_ptr<dd::SQLStatement> Next();

  // The text that the tokens' offsets refer to.
  const std::string& text() const { return text_; }

 private:
  void StartAt(size_t offset, const std::string& rest);
  void FollowDialect(const dd::SQLStatement& statement);

  ClientContext& context_;
  const std::string& script_;
  Filter filter_;
  spark::Dialect dialect_;
  std::string text_;
  Tokens tokens_;
  size_t next_ = 0;
  std::exception_ptr error_;  // What stopped the tokenizer after the last of `tokens_`.
};

// Whether `statement` sets or resets the dialect.
bool SetsDialect(const dd::SQLStatement& statement);

}  // namespace tarn::sql
