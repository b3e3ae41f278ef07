#include "sql/spark/grammar.h"

#include <duckdb/parser/peg/matcher.hpp>

#include "base/text.h"
#include "sql/spark/rules.h"

namespace tarn::sql {
namespace {

// Takes tokens off the iterator, and returns their text. Returns nothing if they do not match.
using TokenReader = std::function<std::optional<std::string>(dd::TokenIterator&)>;

class TokenMatcher final : public dd::AtomicMatcher {
 public:
  explicit TokenMatcher(TokenReader read)
      : dd::AtomicMatcher(dd::MatcherType::OPERATOR), read_(std::move(read)) {}

  dd::MatcherResult MatchAtomic(dd::MatchState& state) const override {
    dd::TokenIterator tokens(state.token_iterator);
    const auto first = tokens.Current();
    const std::optional<std::string> text =
        first && !first->text.empty() ? read_(tokens) : std::nullopt;
    if (!text) return dd::MatcherResult::Failure();
    state.token_iterator.SetPosition(tokens);
    state.UpdateMaxTokenIndex();
    return state.AllocateParseResult<dd::IdentifierParseResult>(*text, first->offset,
                                                                first->length);
  }
  dd::SuggestionType AddSuggestionInternal(dd::MatchState&) const override {
    return dd::SuggestionType::MANDATORY;
  }
  std::string ToString() const override { return "word"; }

 private:
  TokenReader read_;
};

void AddTokenRule(Grammar& grammar, const std::string& rule, const TokenReader& read) {
  grammar.Add(Format("{0} <- {0}Token", rule));
  grammar.Add(rule + "Token <- ';'");
  grammar.changes.push_back(dd::GrammarChange::AddTerminalRuleOverride(
      rule + "Token",
      [read](const dd::PEGKeywordHelper&) { return dd::make_uniq<TokenMatcher>(read); }));
}

std::string Advance(dd::TokenIterator& tokens) {
  tokens.Advance();
  return tokens.Previous().text;
}

std::set<std::string> WordSet(std::string_view words) {
  const std::vector<std::string> all = Split(Lower(words), ' ');
  return {all.begin(), all.end()};
}

// Adds a rule for any name in backticks, and for any word but `reserved`.
void AddNameRule(Grammar& grammar, const std::string& rule, std::string_view reserved) {
  AddTokenRule(
      grammar, rule,
      [reserved = WordSet(reserved)](dd::TokenIterator& tokens) -> std::optional<std::string> {
        const std::string text = Advance(tokens);
        if (text[0] == '`')
          return dd::StringUtil::Replace(text.substr(1, text.size() - 2), "``", "`");
        const bool is_word = std::isalpha(static_cast<unsigned char>(text[0])) != 0 ||
                             text[0] == '_' || (text[0] & 0x80) != 0;
        return is_word && !reserved.contains(Lower(text)) ? std::optional(text) : std::nullopt;
      });
}

std::optional<std::string> ReadOperator(dd::TokenIterator& tokens) {
  static const std::set<std::string> kOperators =
      WordSet("+ - * / % div || & | ^ << = == != <> < <= > >= <=>");
  std::string text = Lower(Advance(tokens));
  if (!kOperators.contains(text)) return std::nullopt;
  while ((text == ">" || text == ">>") && tokens.Current()->text == ">" &&
         tokens.Current()->offset == tokens.Previous().offset + 1)
    text += Advance(tokens);
  return text;
}

ParsedExpr TypeNamed(const char* name, duck::ParsedExprs arguments = {}) {
  return dd::make_uniq<dd::TypeExpression>(Identifier(name), std::move(arguments));
}

// These types mean something else to DuckDB.
void AddSparkTypes(Grammar& grammar) {
  grammar.Add("SparkWithoutZone <- 'WITHOUT' 'TIME' 'ZONE'");
  grammar.AddChoice<ParsedExpr>(
      "TypeVariations", "SparkTimestampType <- 'TIMESTAMP' SparkWithoutZone?",
      [](const Syntax& type) {
        return TypeNamed(type.Has("SparkWithoutZone") ? "timestamp" : "timestamptz");
      });
  grammar.AddChoice<ParsedExpr>(
      "TypeVariations",
      "SparkDecimalType <- ('DECIMAL' / 'DEC' / 'NUMERIC') Parens(TarnNumber (',' TarnNumber)?)?",
      [](const Syntax& type) {
        const std::vector<Syntax> numbers = type.All("TarnNumber");
        const int64_t precision =
            numbers.empty() ? 10 : numbers[0].Integer(1, spark::kMaxPrecision, "A precision");
        const int64_t scale =
            numbers.size() < 2 ? 0 : numbers[1].Integer(0, precision, "This scale");
        return TypeNamed("decimal", duck::ListOf(dd::ConstantExpression::Integer(precision),
                                                 dd::ConstantExpression::Integer(scale)));
      });
  grammar.AddChoice<ParsedExpr>(
      "TypeVariations", "SparkPaddedType <- ('CHAR' / 'CHARACTER') Parens(TarnNumber)",
      [](const Syntax& type) -> ParsedExpr {
        type.Fail(sqlstate::kUnsupported,
                  "The Spark dialect does not pad strings as CHAR does. Use STRING.");
      });
}

}  // namespace

void AddWordRule(Grammar& grammar, const std::string& rule, std::string_view words) {
  AddTokenRule(grammar, rule, [words = WordSet(words)](dd::TokenIterator& tokens) {
    const std::string word = Lower(Advance(tokens));
    return words.contains(word) ? std::optional(word) : std::nullopt;
  });
}

Syntax Chosen(const Syntax& syntax) {
  auto& choice =
      syntax.result().Cast<dd::ListParseResult>().GetChild(0).Cast<dd::ChoiceParseResult>();
  return {syntax.transformer(), choice.GetResult()};
}

void CheckNesting(const Syntax& chain, size_t length) {
  const idx_t limit = chain.transformer().options.max_expression_depth;
  if (length > limit) chain.Fail(sqlstate::kLimit, "A statement may nest at most {} deep", limit);
}

ParsedExpr Located(const Syntax& place, ParsedExpr call) {
  spark::VisitParsed(call, [&](const ParsedExpr& part) {
    if (part->GetQueryLocation().IsValid()) return false;
    part->SetQueryLocation(place.location());
    return true;
  });
  return call;
}

void AddSparkSyntax(Grammar& grammar) {
  // Spark reserves almost no word, and tells names from keywords by where they stand.
  constexpr std::string_view kNeverColumns =
      "select from where and or not case when then else null true false";
  AddNameRule(grammar, "SparkWord", "");
  AddNameRule(grammar, "SparkName", kNeverColumns);
  AddNameRule(grammar, "SparkBareAlias",
              Format("{} anti as by cluster cross distribute end except full group having inner "
                     "intersect join lateral left "
                     "limit minus natural offset on order pivot qualify returning right semi set "
                     "sort tablesample union "
                     "unpivot using window with keys sequence apply columns stored ignore track",
                     kNeverColumns));
  AddTokenRule(grammar, "SparkOperator", ReadOperator);
  AddTokenRule(grammar, "SparkNumber", [](dd::TokenIterator& tokens) {
    const std::string text = Advance(tokens);
    return IsDigit(text[0]) || (text[0] == '.' && text.size() > 1) ? std::optional(text)
                                                                   : std::nullopt;
  });
  AddSparkTypes(grammar);
  AddSparkLiterals(grammar);
  AddSparkExpressions(grammar);
  AddSparkCalls(grammar);
  AddSparkQueries(grammar);
  AddSparkRelations(grammar);
}

}  // namespace tarn::sql
