#include "sql/spark/tokenizer.h"

#include <re2/re2.h>

#include <duckdb/parser/peg/compiled_grammar.hpp>

#include "base/sql_tokens.h"
#include "base/text.h"
#include "engine/spark/values/unicode.h"

namespace tarn::sql {
namespace {

using dd::TokenType;

bool IsWordByte(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0;
}

class Scanner {
 public:
  Scanner(const dd::PEGKeywordHelper& keywords, dd::TokenizerBehavior& behavior)
      : keywords_(keywords), sql_(behavior.sql), tokens_(behavior.tokens), rest_(sql_) {}

  void Scan() {
    while (SkipBlanks()) {
      const size_t start = offset();
      auto [type, text] = TakeToken();
      tokens_.emplace_back(std::move(text), start, type).length = offset() - start;
    }
    tokens_.emplace_back("", sql_.size(), TokenType::END_OF_INPUT);
  }

 private:
  size_t offset() const { return sql_.size() - rest_.size(); }

  [[noreturn]] void FailAt(size_t start, const char* message) const {
    throw dd::ParserException::SyntaxError(sql_, message, dd::QueryLocation(start, 0));
  }

  std::string_view Take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  size_t SpaceBytes() const {
    static const RE2 kUnicodeSpace(
        R"([\x{A0}\x{1680}\x{2000}-\x{200A}\x{2028}\x{202F}\x{205F}\x{3000}\x{FEFF}])");
    if (rest_.empty() || (rest_[0] & 0x80) == 0)
      return !rest_.empty() && dd::StringUtil::CharacterIsSpace(rest_[0]) ? 1 : 0;
    std::string_view after = rest_;
    return RE2::Consume(&after, kUnicodeSpace) ? rest_.size() - after.size() : 0;
  }

  // Skips spaces and comments, among which are hints. Returns whether any text is left.
  bool SkipBlanks() {
    while (true) {
      if (rest_.starts_with("--")) {
        while (!rest_.empty() && rest_[0] != '\n' && rest_[0] != '\r')
          Take(rest_.starts_with("\\\n") ? 2 : 1);
      } else if (rest_.starts_with("/*")) {
        SkipBlockComment();
      } else if (Take(SpaceBytes()).empty()) {
        return !rest_.empty();
      }
    }
  }

  void SkipBlockComment() {
    const size_t start = offset();
    int depth = 0;
    do {
      if (rest_.empty()) FailAt(start, "unterminated /* comment");
      const int step = rest_.starts_with("/*") ? 1 : (rest_.starts_with("*/") ? -1 : 0);
      depth += step;
      Take(step != 0 ? 2 : 1);
    } while (depth > 0);
  }

  bool StartsString() const {
    const size_t quote = rest_.starts_with('r') || rest_.starts_with('R') ? 1 : 0;
    return quote < rest_.size() && (rest_[quote] == '\'' || rest_[quote] == '"');
  }

  void TakeEscape(std::string& text) {
    static const RE2 kHex("u([[:xdigit:]]{4})|U(00[01][[:xdigit:]]{5})");
    static const RE2 kOctal("([01][0-7]{2})");
    static const RE2 kLowHalf(R"(\\u([[:xdigit:]]{4}))");
    constexpr std::string_view kLetters = "0bnrtZ";
    constexpr std::string_view kMeanings("\0\b\n\r\t\x1A", 6);
    const size_t start = offset();
    std::string shorter;
    std::string longer;
    int32_t code_point = 0;
    if (RE2::Consume(&rest_, kHex, &shorter, &longer)) {
      code_point = std::stoi(shorter + longer, nullptr, 16);
      if (int32_t low = 0; spark::IsSurrogate(code_point)) {
        RE2::Consume(&rest_, kLowHalf, RE2::Hex(&low));
        code_point = spark::JoinSurrogates(code_point, low);
        if (code_point == 0) FailAt(start, "this escape is half of a surrogate pair");
      }
      if (code_point > 0x10FFFF) FailAt(start, "this escape is not a character");
    } else if (!RE2::Consume(&rest_, kOctal, RE2::Octal(&code_point))) {
      const std::string_view letter = Take(1);
      // LIKE needs to see these two escapes.
      if (letter == "%" || letter == "_") text += '\\';
      const size_t known = letter.empty() ? std::string_view::npos : kLetters.find(letter);
      text += known != std::string_view::npos ? kMeanings.substr(known, 1) : letter;
      return;
    }
    spark::AppendCodePoint(code_point, text);
  }

  // Takes what is in quotes or backticks, in which a doubled quote stands for one.
  void TakeQuoted(std::string& text) {
    const size_t start = offset();
    const bool is_raw = IsWordByte(rest_[0]) && !Take(1).empty();
    const char quote = Take(1)[0];
    while (true) {
      if (rest_.empty())
        FailAt(start,
               quote == '`' ? "unterminated quoted identifier" : "unterminated string literal");
      const char c = Take(1)[0];
      if (c == quote && (is_raw || !rest_.starts_with(quote))) return;
      if (c == quote) Take(1);
      c == '\\' && !is_raw && quote != '`' ? TakeEscape(text) : void(text += c);
    }
  }

  std::string TakeStrings() {
    std::string text;
    std::string_view after;
    do {
      TakeQuoted(text);
      after = rest_;
    } while (SkipBlanks() && StartsString());
    rest_ = after;
    return Enclose(text, '\'');
  }

  std::pair<TokenType, std::string> TakeToken() {
    static const RE2 kNumber(R"(((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?i:BD|[LSYDF])?))");
    const size_t start = offset();
    std::string text;
    if (StartsString()) return {TokenType::STRING_LITERAL, TakeStrings()};
    if (rest_[0] == '`') {
      TakeQuoted(text);
      if (text.empty()) FailAt(start, "zero-length delimited identifier");
      return {TokenType::IDENTIFIER, Enclose(text, '`')};
    }
    if ((IsDigit(rest_[0]) || rest_[0] == '.') && RE2::Consume(&rest_, kNumber, &text)) {
      if (!rest_.empty() && IsWordByte(rest_[0]) && SpaceBytes() == 0)
        FailAt(start, "a name that starts with a digit needs backticks");
      return {TokenType::NUMBER_LITERAL, text};
    }
    while (!rest_.empty() && IsWordByte(rest_[0]) && SpaceBytes() == 0)
      text += spark::TakeCharacter(rest_);
    if (!text.empty())
      return {keywords_.IsKeyword(text) ? TokenType::KEYWORD : TokenType::IDENTIFIER, text};
    for (const std::string_view symbol :
         {"<=>", "<=", ">=", "<>", "!=", "==", "||", "<<", "->", "=>", "::"}) {
      if (rest_.starts_with(symbol)) return {TokenType::OPERATOR, std::string(Take(symbol.size()))};
    }
    return {rest_[0] == ';' ? TokenType::TERMINATOR : TokenType::OPERATOR, std::string(Take(1))};
  }

  const dd::PEGKeywordHelper& keywords_;
  const std::string& sql_;
  dd::vector<dd::MatcherToken>& tokens_;
  std::string_view rest_;
};

}  // namespace

bool SparkTokenizer::TokenizeInput(dd::TokenizerBehavior& behavior) const {
  Scanner(keyword_helper, behavior).Scan();
  return false;
}

std::optional<std::string> SparkTextOf(const Syntax& syntax) {
  const dd::PEGTransformer& transformer = syntax.transformer();
  if (dynamic_cast<const SparkTokenizer*>(&transformer.options.compiled_grammar->GetTokenizer()) ==
      nullptr)
    return std::nullopt;
  const dd::QueryLocation place = syntax.location();
  std::string text;
  size_t end = place.offset;
  const dd::TokenIterator& tokens = transformer.token_iterator;
  const auto positions = std::views::iota(idx_t{0}, tokens.Size());
  const auto offset_at = [&](idx_t i) { return tokens.GetToken(i).offset; };
  for (idx_t i = *std::ranges::lower_bound(positions, place.offset, {}, offset_at);
       i < tokens.Size() && offset_at(i) < place.offset + place.length; ++i) {
    const dd::MatcherToken& token = tokens.GetToken(i);
    if (token.offset > end) text += ' ';
    end = token.offset + token.length;
    if (!token.text.starts_with('\'')) {
      text += token.text;
      continue;
    }
    // Spark 3 would take a doubled quote for the end of one string and the start of another.
    const std::string inner =
        dd::StringUtil::Replace(token.text.substr(1, token.text.size() - 2), "\\", "\\\\");
    text += "'" + dd::StringUtil::Replace(inner, "''", "\\'") + "'";
  }
  return text;
}

}  // namespace tarn::sql
