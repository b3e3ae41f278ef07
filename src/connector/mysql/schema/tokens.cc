#include "connector/mysql/schema/tokens.h"

#include <algorithm>

#include "base/text.h"

namespace tarn::connector::mysql {
namespace {

bool IsWordByte(char c) {
  return (c & 0x80) != 0 || c == '_' || c == '$' || std::isalnum(static_cast<uint8_t>(c)) != 0;
}

std::string TakeQuotedToken(std::string_view& sql, bool has_escapes) {
  constexpr std::string_view kLetters = "0bnrtZ";
  constexpr std::string_view kCharacters("\0\b\n\r\t\x1A", kLetters.size());
  const char quote = sql[0];
  std::string text;
  size_t i = 1;
  for (; i < sql.size(); ++i) {
    if (has_escapes && sql[i] == '\\' && i + 1 < sql.size()) {
      const size_t letter = kLetters.find(sql[++i]);
      if (sql[i] == '%' || sql[i] == '_') text += '\\';
      text += letter != kLetters.npos ? kCharacters[letter] : sql[i];
    } else {
      // A quote ends the text, unless it is doubled.
      const bool is_quote = sql[i] == quote;
      if (is_quote) ++i;
      if (is_quote && (i == sql.size() || sql[i] != quote)) break;
      text += sql[i];
    }
  }
  sql.remove_prefix(std::min(i, sql.size()));
  return text;
}

// The server logs a versioned comment that it has not run as an ordinary one.
bool SkipSpaceOrComment(std::string_view& sql) {
  const auto skip_past = [&](std::string_view end) {
    sql.remove_prefix(std::min(sql.find(end, 1), sql.size()));
    sql.remove_prefix(std::min(end.size(), sql.size()));
  };
  if (static_cast<uint8_t>(sql[0]) <= ' ') {
    sql.remove_prefix(1);
  } else if (sql.starts_with("/*!") || sql.starts_with("/*M!")) {
    skip_past("!");
    sql.remove_prefix(std::min(sql.find_first_not_of("0123456789"), sql.size()));
  } else if (sql.starts_with("/*")) {
    sql.remove_prefix(1);
    skip_past("*/");
  } else if (sql.starts_with("*/")) {
    sql.remove_prefix(2);
  } else if (sql[0] == '#' ||
             (sql.starts_with("--") && (sql.size() == 2 || static_cast<uint8_t>(sql[2]) <= ' '))) {
    skip_past("\n");
  } else {
    return false;
  }
  return true;
}

}  // namespace

bool Token::Is(std::string_view word) const {
  return (kind == kWord || kind == kSymbol) && EqualsFolded(text, word);
}

std::vector<Token> Tokenize(std::string_view sql, uint64_t mode) {
  std::vector<Token> tokens;
  while (!sql.empty()) {
    if (SkipSpaceOrComment(sql)) continue;
    const bool is_name = sql[0] == '`' || (sql[0] == '"' && (mode & sql_mode::kAnsiQuotes) != 0);
    if (is_name || sql[0] == '\'' || sql[0] == '"') {
      const bool has_escapes = !is_name && (mode & sql_mode::kNoBackslashEscapes) == 0;
      tokens.push_back({.kind = is_name ? Token::kQuotedName : Token::kString,
                        .text = TakeQuotedToken(sql, has_escapes)});
      continue;
    }
    const size_t size = std::ranges::find_if_not(sql, IsWordByte) - sql.begin();
    tokens.push_back({.kind = size > 0 ? Token::kWord : Token::kSymbol,
                      .text = std::string(sql.substr(0, std::max<size_t>(size, 1)))});
    sql.remove_prefix(tokens.back().text.size());
  }
  return tokens;
}

const Token& TokenCursor::Peek() const {
  static const Token kEnd;
  return done() ? kEnd : rest_[0];
}

const Token& TokenCursor::Next() {
  const Token& token = Peek();
  if (!done()) rest_ = rest_.subspan(1);
  return token;
}

bool TokenCursor::IsAt(std::initializer_list<std::string_view> choices) const {
  return std::ranges::any_of(choices, [&](std::string_view word) { return Peek().Is(word); });
}

bool TokenCursor::Accept(std::initializer_list<std::string_view> words) {
  TokenCursor ahead = *this;
  for (const std::string_view word : words) {
    if (!ahead.Next().Is(word)) return false;
  }
  *this = ahead;
  return true;
}

bool TokenCursor::Find(std::initializer_list<std::string_view> words) {
  while (!done()) {
    if (Accept(words)) return true;
    if (Peek().Is("(")) {
      TakeGroup();
    } else {
      Next();
    }
  }
  return false;
}

TokenCursor TokenCursor::TakeGroup() {
  if (!Accept({"("})) return TokenCursor({});
  const std::span<const Token> inside = rest_;
  size_t size = 0;
  for (size_t depth = 1; !done(); ++size) {
    const Token& token = Next();
    depth += token.Is("(") ? 1 : 0;
    if (token.Is(")") && --depth == 0) break;
  }
  return TokenCursor(inside.first(size));
}

std::vector<TokenCursor> TokenCursor::SplitAtCommas() const {
  std::vector<TokenCursor> parts;
  for (TokenCursor cursor = *this; !cursor.done();) {
    const std::span<const Token> start = cursor.rest_;
    const size_t comma = cursor.Find({","}) ? 1 : 0;
    parts.emplace_back(start.first(start.size() - cursor.rest_.size() - comma));
  }
  return parts;
}

}  // namespace tarn::connector::mysql
