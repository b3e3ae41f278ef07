#include "sql/parser/path_syntax.h"

#include <cctype>

#include "base/text.h"
#include "encoding/variant/path.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/functions/functions.h"

namespace tarn::sql {
namespace {

// Whether the colon at `position` is a slice's, or follows the key of a map's entry.
bool IsTaken(const dd::TokenIterator& tokens, idx_t position) {
  int depth = 0;
  std::optional<bool> is_key;  // of the entry that it would be in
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
  // No path follows a literal. Looking no further keeps a large map quick to parse.
  const char before = tokens.Previous().text[0];
  return before != '\'' && !IsDigit(before) && !IsTaken(tokens, tokens.Position());
}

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

// Prints as it was typed, and its column is named for its last key. An alias would do that too, but
// would also make it a named argument of some functions.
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

// DuckDB puts what stands before the colon in as the first argument.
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
  grammar.Add("TarnPathColon <- ':'",
              "TarnPathStart <- ReservedIdentifier / ('[' (TarnNumber / StringLiteral) ']')",
              "TarnPathStep <- ('.' ReservedIdentifier) / ('[' (TarnNumber / StringLiteral) ']')");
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
