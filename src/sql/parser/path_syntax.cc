#include "sql/parser/path_syntax.h"

#include <cctype>

#include "base/text.h"
#include "encoding/variant/path.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/functions/functions.h"

namespace tarn::sql {
namespace {

// Whether the colon at `position` is part of a slice, as in a[1:2], or follows the key of a map's
// entry, as in {k: v}.
bool IsSliceOrMapColon(const dd::TokenIterator& tokens, idx_t position) {
  int depth = 0;
  std::optional<bool> is_key;  // Whether the colon follows the key, if it is in a map's entry.
  while (position-- > 0 && tokens.GetToken(position).text != ";") {
    const std::string& text = tokens.GetToken(position).text;
    if (text == ")" || text == "]" || text == "}") ++depth;
    if ((text == "(" || text == "[" || text == "{") && depth-- == 0)
      return text == "[" || (text == "{" && is_key != false);
    if (depth == 0 && !is_key && (text == "," || text == ":")) is_key = text == ",";
  }
  return false;
}

bool StartsPath(const dd::TokenIterator& tokens) {
  // No path follows a literal. Checking that first keeps a large map literal quick to parse.
  const char before = tokens.Previous().text[0];
  return before != '\'' && !IsDigit(before) && !IsSliceOrMapColon(tokens, tokens.Position());
}

// Matches a colon only where the colon starts a path.
class Colon final : public dd::AtomicMatcher {
 public:
  Colon() : dd::AtomicMatcher(dd::MatcherType::OPERATOR) {}

  dd::MatcherResult MatchAtomic(dd::MatchState& state) const override {
    dd::TokenIterator& tokens = state.token_iterator;
    if (!tokens.Current() || tokens.Current()->text != ":" || !StartsPath(tokens))
      return dd::MatcherResult::Failure();
    const idx_t offset = tokens.Current()->offset;
    tokens.Advance();
    state.UpdateMaxTokenIndex();
    return state.AllocateParseResult<dd::TokenParseResult>(":", offset, dd::optional_idx());
  }
  dd::SuggestionType AddSuggestionInternal(dd::MatchState&) const override {
    return dd::SuggestionType::OPTIONAL;
  }
  std::string ToString() const override { return ":"; }
};

// The function call that a path is parsed into. The call prints as the path was typed, and its
// result column is named after the path's last key. An alias would name the column too, but some
// functions would take an aliased call for a named argument.
class PathCall final : public dd::FunctionExpression {
 public:
  PathCall(const Identifier& function, duck::ParsedExprs arguments, Identifier key,
           std::string text)
      : FunctionExpression(function, std::move(arguments)),
        key_(std::move(key)),
        text_(std::move(text)) {}

  std::string ToString() const override {
    return Format("({}:{})", GetArguments()[0].GetExpression().ToString(), text_);
  }

  Identifier GetName() const override {
    return HasAlias() || key_.empty() ? FunctionExpression::GetName() : key_;
  }

  ParsedExpr Copy() const override {
    duck::ParsedExprs arguments;
    for (const dd::FunctionArgument& argument : GetArguments())
      arguments.push_back(argument.GetExpression().Copy());
    auto copy = dd::make_uniq<PathCall>(FunctionName(), std::move(arguments), key_, text_);
    copy->SetAlias(GetAlias());
    copy->SetQueryLocation(GetQueryLocation());
    return copy;
  }

 private:
  Identifier key_;
  std::string text_;
};

// DuckDB inserts the expression before the colon as the returned call's first argument.
ParsedExpr ParsePath(const Syntax& syntax) {
  std::vector<Syntax> steps = syntax.All("TarnPathStep");
  steps.insert(steps.begin(), syntax.Get("TarnPathStart"));
  variant::Path path;
  std::string name;
  std::string text;
  for (const Syntax& step : steps) {
    if (const auto index = step.Find("TarnNumber")) {
      path.emplace_back(static_cast<uint32_t>(index->Integer(0, INT32_MAX, "An index in a path")));
      text += Format("[{}]", index->Word());
    } else {
      path.emplace_back(name = step.Word());
      text += (text.empty() ? "" : ".") + duck::SqlName(name);
    }
  }
  duck::ParsedExprs arguments = duck::ListOf(duck::Constant(Value(variant::FormatPath(path))));
  const auto type = syntax.Find("TarnType");
  if (type) {
    arguments.push_back(
        dd::make_uniq<dd::CastExpression>(type->Inner<LogicalType>(), duck::Constant(Value())));
    text += "::" + arguments.back()->Cast<dd::CastExpression>().TargetType().ToString();
    arguments.push_back(duck::Constant(Value(true)));
    arguments.push_back(duck::Constant(Value(false)));
  }
  return dd::make_uniq<PathCall>(type ? functions::kCastFunction : "variant_get",
                                 std::move(arguments), Identifier(name), text);
}

}  // namespace

void AddPathSyntax(Grammar& grammar) {
  grammar.Add("TarnPathColon <- ':'");
  grammar.Add("TarnPathStart <- ReservedIdentifier / ('[' (TarnNumber / StringLiteral) ']')");
  grammar.Add("TarnPathStep <- ('.' ReservedIdentifier) / ('[' (TarnNumber / StringLiteral) ']')");
  grammar.changes.push_back(dd::GrammarChange::AddTerminalRuleOverride(
      "TarnPathColon", [](const dd::PEGKeywordHelper&) { return dd::make_uniq<Colon>(); }));
  // In DuckDB, v:a is column a under the alias v.
  grammar.changes.push_back(
      dd::GrammarChange::RemoveChoice("AliasedExpression", Grammar::Choice("ColIdExpression")));
  grammar.AddChoice<ParsedExpr>(
      "Indirection", "TarnValuePath <- TarnPathColon TarnPathStart TarnPathStep* ('::' TarnType)?",
      ParsePath);
}

}  // namespace tarn::sql
