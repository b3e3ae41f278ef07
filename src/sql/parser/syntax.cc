#include "sql/parser/syntax.h"

#include "base/error.h"
#include "base/numbers.h"

namespace tarn::sql {
namespace {

using dd::ParseResult;
using dd::ParseResultType;

void ForEachChild(ParseResult& result, const std::function<void(ParseResult&)>& visit) {
  if (result.type == ParseResultType::LIST) {
    for (const auto& child : result.Cast<dd::ListParseResult>().GetChildren()) visit(child);
  } else if (result.type == ParseResultType::REPEAT) {
    for (const auto& child : result.Cast<dd::RepeatParseResult>().GetChildren()) visit(child);
  } else if (result.type == ParseResultType::CHOICE) {
    visit(result.Cast<dd::ChoiceParseResult>().GetResult());
  } else if (result.type == ParseResultType::OPTIONAL) {
    auto& optional = result.Cast<dd::OptionalParseResult>();
    if (optional.HasResult()) visit(optional.GetResult());
  }
}

void AddWord(ParseResult& result, std::vector<std::string>& words) {
  if (result.type == ParseResultType::IDENTIFIER) {
    words.push_back(result.Cast<dd::IdentifierParseResult>().identifier.GetIdentifierName());
  } else if (result.type == ParseResultType::STRING) {
    words.push_back(result.Cast<dd::StringLiteralParseResult>().result);
  } else if (result.type == ParseResultType::NUMBER) {
    words.push_back(result.Cast<dd::NumberParseResult>().number);
  }
}

// Does not recurse, because the depth of the parse tree has not been checked yet.
std::vector<std::string> FirstWords(ParseResult& root, size_t limit) {
  std::vector<std::string> words;
  std::vector<ParseResult*> pending = {&root};
  while (!pending.empty() && words.size() < limit) {
    ParseResult& result = *pending.back();
    pending.pop_back();
    AddWord(result, words);
    const size_t siblings = pending.size();
    ForEachChild(result, [&](ParseResult& child) { pending.push_back(&child); });
    std::reverse(pending.begin() + siblings, pending.end());
  }
  return words;
}

class End final : public dd::AtomicMatcher {
 public:
  End() : dd::AtomicMatcher(dd::MatcherType::OPERATOR) {}

  dd::MatcherResult MatchAtomic(dd::MatchState& state) const override {
    const auto token = state.token_iterator.Current();
    if (token && !token->text.empty() && token->text != ";") return dd::MatcherResult::Failure();
    return state.AllocateParseResult<dd::TokenParseResult>("", dd::optional_idx(),
                                                           dd::optional_idx());
  }
  dd::SuggestionType AddSuggestionInternal(dd::MatchState&) const override {
    return dd::SuggestionType::MANDATORY;
  }
  std::string ToString() const override { return ";"; }
};

}  // namespace

std::vector<Syntax> Syntax::All(std::string_view rule) const {
  std::vector<Syntax> found;
  const std::function<void(ParseResult&)> search = [&](ParseResult& node) {
    const std::string& name = node.Name();
    const bool is_rule =
        node.type == ParseResultType::LIST && !name.empty() && name != "List" && name != "Parens";
    if (!is_rule) {
      ForEachChild(node, search);
    } else if (name == rule) {
      found.emplace_back(*transformer_, node);
    }
  };
  ForEachChild(*result_, search);
  return found;
}

std::optional<Syntax> Syntax::Find(std::string_view rule) const {
  const std::vector<Syntax> found = All(rule);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

std::vector<std::string> Syntax::Words() const { return FirstWords(*result_, SIZE_MAX); }

std::string Syntax::Word() const { return FirstWords(*result_, 1).at(0); }

int64_t Syntax::Integer(int64_t min, int64_t max, std::string_view owner) const {
  const std::optional<int64_t> number = ParseInteger(Word());
  if (number && *number >= min && *number <= max) return *number;
  Fail(sqlstate::kBadParameter, "{} takes a whole number from {} to {}, not {}", owner, min, max,
       Word());
}

QueryNodePtr Syntax::Query() const {
  return std::move(Get("TarnQuery").Inner<dd::unique_ptr<dd::SelectStatement>>()->node);
}

std::optional<Syntax> OnlyClause(const Syntax& syntax, const char* rule, const char* clause_name) {
  const std::vector<Syntax> all = syntax.All(rule);
  if (all.size() > 1) all[1].Fail(sqlstate::kSyntax, "{} is given twice", clause_name);
  return syntax.Find(rule);
}

std::string Grammar::OnOneLine(std::string rule) {
  std::ranges::replace(rule, '\n', ' ');
  return rule;
}

void Grammar::AddEnd() {
  Add("TarnEnd <- ';'");
  changes.push_back(dd::GrammarChange::AddTerminalRuleOverride(
      "TarnEnd", [](const dd::PEGKeywordHelper&) { return dd::make_uniq<End>(); }));
}

dd::grammar_cursor_function_t Grammar::Choice(const char* rule) {
  return [rule](const dd::PEGExpression& choice) { return View(choice.text) == rule; };
}

}  // namespace tarn::sql
