#pragma once

#include <duckdb/parser/grammar_change.hpp>
#include <duckdb/parser/peg/transformer/peg_transformer.hpp>

#include "engine/duck/duckdb.h"
#include "engine/duck/errors.h"

namespace tarn::sql {

// The parse tree that one grammar rule matched. Its parts are found by their rules' names, so the
// code that reads them does not depend on their order. A Syntax points into the parser's memory, so
// it must not be kept once the statement has been parsed.
class Syntax {
 public:
  Syntax(dd::PEGTransformer& transformer, dd::ParseResult& result)
      : transformer_(&transformer), result_(&result) {}

  // The matches of `rule` that this rule refers to directly, or through List and Parens. Find and
  // Get return the first match, and Get requires that there is one.
  std::vector<Syntax> All(std::string_view rule) const;
  std::optional<Syntax> Find(std::string_view rule) const;
  Syntax Get(std::string_view rule) const { return All(rule).at(0); }
  bool Has(std::string_view rule) const { return Find(rule).has_value(); }

  // The identifiers, strings and numbers in the match, at any depth and without their quotes. Word
  // returns the first of them.
  std::vector<std::string> Words() const;
  std::string Word() const;

  // Word() as an integer. Fails unless it is in the range, with a message that starts with `owner`.
  int64_t Integer(int64_t min, int64_t max, std::string_view owner) const;

  // Converts the match with the transform that is registered for its rule.
  template <typename T>
  T As() const {
    return transformer_->Transform<T>(*result_);
  }

  // Like As, for the single rule that this rule wraps. Tarn wraps DuckDB's rules, as in TarnType <-
  // Type, because the matches of DuckDB's rules do not keep their names.
  template <typename T>
  T Inner() const {
    return transformer_->Transform<T>(result_->Cast<dd::ListParseResult>().GetChild(0));
  }

  // The first TarnExpression and the first TarnQuery in the match, each of which must be there.
  ParsedExpr Expression() const { return Get("TarnExpression").Inner<ParsedExpr>(); }
  QueryNodePtr Query() const;

  dd::QueryLocation location() const { return result_->GetLocation(); }
  // Throws an error that points to the matched text.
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

// Returns the match of `rule`, if there is one. Fails, naming `clause_name`, if there are several.
std::optional<Syntax> OnlyClause(const Syntax& syntax, const char* rule, const char* clause_name);

// Collects the rules that Tarn adds to DuckDB's PEG grammar.
//
// A rule's text must start with the rule's name and a space, and may span several lines.
class Grammar {
 public:
  // Adds a rule without a transform, whose matches an enclosing rule reads through its Syntax.
  void Add(const std::string& rule) {
    changes.push_back(dd::GrammarChange::AddRule(OnOneLine(rule)));
  }

  // Returns a rule's transform, in which `parse` turns a match into the T that DuckDB expects.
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
    changes.push_back(dd::GrammarChange::AddRule(OnOneLine(rule), Parser<T>(std::move(parse))));
    changes.push_back(dd::GrammarChange::PrependChoice(of, rule.substr(0, rule.find(' '))));
  }

  // Puts `rule` in place of DuckDB's rule of the same name.
  template <typename T>
  void Replace(const std::string& rule, std::function<T(const Syntax&)> parse) {
    changes.push_back(dd::GrammarChange::ReplaceRule(OnOneLine(rule), Parser<T>(std::move(parse))));
  }

  // Adds TarnEnd, which matches only at the end of a statement, and consumes no token.
  void AddEnd();

  // Returns a predicate that picks, among the choices of a rule, the reference to `rule`.
  static dd::grammar_cursor_function_t Choice(const char* rule);

  dd::vector<dd::GrammarChange> changes;

 private:
  // DuckDB would take a line break for the end of the rule.
  static std::string OnOneLine(std::string rule);
};

}  // namespace tarn::sql
