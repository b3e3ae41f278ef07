#include "base/sql_tokens.h"

#include <cctype>

#include "base/text.h"

namespace tarn {
namespace {

constexpr size_t kUnterminated = std::string_view::npos;

bool IsLetter(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; }

// The functions below return the length of the token that `rest` starts with, or kUnterminated.

size_t QuotedLength(std::string_view rest, size_t first, bool has_escapes) {
  const char quote = rest[first];
  for (size_t i = first + 1; i < rest.size(); ++i) {
    const bool is_doubled = rest[i] == quote && i + 1 < rest.size() && rest[i + 1] == quote;
    if (is_doubled || (has_escapes && rest[i] == '\\')) {
      ++i;
    } else if (rest[i] == quote) {
      return i + 1;
    }
  }
  return kUnterminated;
}

size_t BlockCommentLength(std::string_view rest) {
  size_t depth = 0;
  for (size_t i = 0; i + 1 < rest.size(); ++i) {
    if (rest.substr(i, 2) == "/*") {
      ++depth;
      ++i;
    } else if (rest.substr(i, 2) == "*/") {
      if (--depth == 0) return i + 2;
      ++i;
    }
  }
  return kUnterminated;
}

std::pair<SqlToken::Kind, size_t> ScanToken(std::string_view rest, SqlStrings strings) {
  const char first = rest[0];
  if (rest.starts_with("--")) return {SqlToken::kComment, std::min(rest.find('\n'), rest.size())};
  if (rest.starts_with("/*")) return {SqlToken::kComment, BlockCommentLength(rest)};
  if (strings == SqlStrings::kSpark) {
    if (first == '\'' || first == '"') return {SqlToken::kString, QuotedLength(rest, 0, true)};
    if (IsAmong(rest.substr(0, 2), {"r'", "r\""}))
      return {SqlToken::kString, QuotedLength(rest, 1, false)};
  }
  if (first == '\'') return {SqlToken::kString, QuotedLength(rest, 0, false)};
  if (EqualsFolded(rest.substr(0, 2), "e'"))
    return {SqlToken::kString, QuotedLength(rest, 1, true)};
  if (first == '"' || first == '`') return {SqlToken::kQuotedName, QuotedLength(rest, 0, false)};
  if (first != '$' && !IsLetter(first)) return {SqlToken::kSymbol, 1};
  size_t end = 1;
  while (end < rest.size() && (IsLetter(rest[end]) || (first != '$' && rest[end] == '$'))) ++end;
  if (end == rest.size() || rest[end] != '$') return {SqlToken::kWord, end};
  const std::string_view tag = rest.substr(0, end + 1);
  const size_t close = rest.find(tag, tag.size());
  return {SqlToken::kString, close == kUnterminated ? kUnterminated : close + tag.size()};
}

}  // namespace

bool SqlToken::Is(std::string_view word_or_symbol) const {
  return EqualsFolded(text, word_or_symbol);
}

std::string SqlToken::Name() const {
  if (kind != kQuotedName) return std::string(text);
  std::string name;
  for (size_t i = 1; i + (is_open ? 0 : 1) < text.size(); i += text[i] == text[0] ? 2 : 1)
    name += text[i];
  return name;
}

std::vector<SqlToken> TokenizeSql(std::string_view sql, size_t max_tokens, SqlStrings strings) {
  std::vector<SqlToken> tokens;
  while (tokens.size() < max_tokens) {
    sql.remove_prefix(std::min(sql.find_first_not_of(" \t\r\n\f\v"), sql.size()));
    if (sql.empty()) break;
    const auto [kind, length] = ScanToken(sql, strings);
    const SqlToken token{
        .kind = kind, .text = sql.substr(0, length), .is_open = length == kUnterminated};
    if (kind != SqlToken::kComment || token.is_open) tokens.push_back(token);
    sql.remove_prefix(token.text.size());
  }
  return tokens;
}

std::string Enclose(std::string_view text, char quote) {
  std::string quoted(1, quote);
  for (const char c : text) quoted.append(c == quote ? 2 : 1, c);
  return quoted + quote;
}

}  // namespace tarn
