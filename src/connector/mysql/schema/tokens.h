#pragma once

#include <span>
#include <string>
#include <vector>

namespace tarn::connector::mysql {

// The bits of a session's sql_mode that matter here.
namespace sql_mode {
constexpr uint64_t kAnsiQuotes = 1 << 2;
constexpr uint64_t kNoBackslashEscapes = 1 << 20;
constexpr uint64_t kStrict = 3 << 21;
}  // namespace sql_mode

// A token of MySQL's SQL.
struct Token {
  enum Kind : uint8_t { kWord, kQuotedName, kString, kSymbol };

  // Compares a word or a symbol, ignoring case.
  bool Is(std::string_view word) const;

  Kind kind = kSymbol;
  std::string text;  // Without its quotes and escapes. A number is a word.
};

// Leaves out comments, but not what stands in a comment that the server runs, as in /*!80000 … */.
std::vector<Token> Tokenize(std::string_view sql, uint64_t mode = 0);

// Reads tokens in order. The tokens must outlive the cursor.
class TokenCursor {
 public:
  explicit TokenCursor(std::span<const Token> tokens) : rest_(tokens) {}

  bool done() const { return rest_.empty(); }
  std::span<const Token> rest() const { return rest_; }
  // Past the end, these two give an empty symbol.
  const Token& Peek() const;
  const Token& Next();
  bool IsAt(std::initializer_list<std::string_view> choices) const;
  // Takes all of `words`, or else nothing.
  bool Accept(std::initializer_list<std::string_view> words);
  // Moves past the next place, outside parentheses, that has `words`. Returns false at the end.
  bool Find(std::initializer_list<std::string_view> words);
  // Takes a group in parentheses, and returns what is inside.
  TokenCursor TakeGroup();
  // Splits the rest at each comma that is outside parentheses.
  std::vector<TokenCursor> SplitAtCommas() const;

 private:
  std::span<const Token> rest_;
};

}  // namespace tarn::connector::mysql
