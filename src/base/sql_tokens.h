#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tarn {

// A token from a lenient scan of SQL text, which may be unfinished. Only the parser decides what a
// statement means.
struct SqlToken {
  enum Kind : uint8_t { kWord, kQuotedName, kString, kSymbol, kComment };

  // Compares the token's text, ignoring case.
  bool Is(std::string_view word_or_symbol) const;
  // The token's text, with the quoting removed if the token is a quoted name.
  std::string Name() const;

  Kind kind;              // Numbers and parameters such as $1 are words.
  std::string_view text;  // Points into the SQL.
  bool is_open = false;   // The SQL ends before the closing quote or the end of the comment.
};

// Spark's strings are in either kind of quotes, and have escapes.
enum class SqlStrings : uint8_t { kStandard, kSpark };

// Returns the first `max_tokens` tokens. Comments are left out, except for a block comment that is
// never closed.
std::vector<SqlToken> TokenizeSql(std::string_view sql, size_t max_tokens = SIZE_MAX,
                                  SqlStrings strings = SqlStrings::kStandard);

// Writes a quoted name or a string: `text` between two quotes, with each quote in it doubled.
std::string Enclose(std::string_view text, char quote);

}  // namespace tarn
