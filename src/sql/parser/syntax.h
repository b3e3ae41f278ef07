#pragma once

#include <duckdb/parser/grammar_change.hpp>
#include <duckdb/parser/peg/transformer/peg_transformer.hpp>

#include "engine/duck/duckdb.h"
#include "engine/duck/errors.h"

namespace tarn::sql {

// What one rule of our grammar matched. Its parts are found by their rules' names, so a parser
// does not depend on where they stand.
class Syntax {
 public:
  Syntax(dd::PEGTransformer& transformer, dd::ParseResult& result)
      : transformer_(&transformer), result_(&result) {}

  // The matches of `rule` that this rule refers to directly, or through List and Parens.
  std::vector<Syntax> All(std::string_view rule) const;
  std::optional<Syntax> Find(std::string_view rule) const;
  Syntax Get(std::string_view rule) const { return All(rule).at(0); }
  bool Has(std::string_view rule) const { return Find(rule).has_value(); }

  // The identifiers, strings and numbers in it, at any depth, unquoted.
  std::vector<std::string> Words() const;
  std::string Word() const;

  // That word, which must be a whole number in the range. `owner` says what it is for.
  int64_t Integer(int64_t least, int64_t most, std::string_view owner) const;

  // What this rule's own transform gives.
  template <typename T>
  T As() const {
    return transformer_->Transform<T>(*result_);
  }

  // The same for the one rule that this one wraps. DuckDB's rules are wrapped because their
  // matches do not keep their names.
  template <typename T>
  T Inner() const {
    return transformer_->Transform<T>(result_->Cast<dd::ListParseResult>().GetChild(0));
  }

  ParsedExpr Expression() const { return Get("TarnExpression").Inner<ParsedExpr>(); }
  QueryNodePtr Query() const;

  dd::QueryLocation location() const { return result_->GetLocation(); }
  // Throws an error that points here.
  template <typename... Args>
  [[noreturn]] void Fail(std::string_view state, fmt::format_string<Args...> format,
                         const Args&... args) const {
    duck::FailAt(location(),
                 Error(state, FormatArgs(format.get(), fmt::make_format_args(args...))));
  }

  dd::ParseResult& result() const { return *result_; }
  dd::PEGTransformer& transformer() const { return *transformer_; }

 private:
  dd::PEGTransformer* transformer_;
  dd::ParseResult* result_;
};

// The one match of `rule`, if there is any. An error calls it `spelling`.
std::optional<Syntax> OnlyClause(const Syntax& syntax, const char* rule, const char* spelling);

// Changes to DuckDB's grammar.
class Grammar {
 public:
  // Rules that are only looked into by others.
  template <typename... Rules>
  void Add(const Rules&... rules) {
    (changes.push_back(dd::GrammarChange::AddRule(rules)), ...);
  }

  // A rule whose match `parse` turns into the T that DuckDB's rules expect of it.
  template <typename T>
  static dd::grammar_transform_process_function_t Parser(std::function<T(const Syntax&)> parse) {
    return [parse](dd::PEGTransformer& outer, dd::ParseResult& match) {
      return outer.MakeProcess<dd::FinalizeTransformProcess>(
          outer, match, [parse](dd::PEGTransformer& transformer, dd::ParseResult& result) {
            return transformer.MakeResult<T>(parse(Syntax(transformer, result)));
          });
    };
  }

  // Adds `rule` as the first choice of DuckDB's rule `of`.
  template <typename T>
  void AddChoice(const char* of, const std::string& rule, std::function<T(const Syntax&)> parse) {
    changes.push_back(dd::GrammarChange::AddRule(rule, Parser<T>(std::move(parse))));
    changes.push_back(dd::GrammarChange::PrependChoice(of, rule.substr(0, rule.find(' '))));
  }

  // Adds TarnEnd, which matches nothing at the end of a statement.
  void AddEnd();

  // Picks the choice that refers to `rule`.
  static dd::grammar_cursor_function_t Choice(const char* rule);

  dd::vector<dd::GrammarChange> changes;
};

}  // namespace tarn::sql
