#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Delimited text, quoted as in RFC 4180 unless a dialect says otherwise.
namespace tarn::text {

struct Dialect {
  char delimiter = ',';
  std::optional<char> quote = '"';
  char escape = '"';  // makes the quote, or itself, plain within quotes
  std::optional<char> comment;
  bool keeps_stray_quotes = true;
  bool trims = false;  // then spaces may precede a quote
};

struct Cell {
  std::string_view raw;  // without its quotes
  bool is_quoted = false;
  bool has_escapes = false;
};

// The cell's text, which may lie in `scratch`.
std::string_view Unescape(const Cell& cell, const Dialect& dialect, std::string& scratch);

// Splits text into records and cells. Passes over empty lines and comments.
class Tokenizer {
 public:
  // After a fault it goes on from the line after the one on which the quote opened.
  enum class Outcome : uint8_t { kRecord, kEnd, kOpenQuote, kTextAfterQuote };

  Tokenizer(std::string_view text, const Dialect& dialect, char line_end = '\n')
      : text_(text), dialect_(dialect), line_end_(line_end) {}

  // Adds the record's cells to `cells`.
  Outcome Next(std::vector<Cell>& cells);

  std::string_view record() const { return text_.substr(start_, at_ - start_); }
  size_t end() const { return at_; }
  int64_t lines_before() const { return lines_before_; }

 private:
  size_t CellEnd(size_t from) const;
  Outcome TakeQuoted(size_t open, std::vector<Cell>& cells);

  std::string_view text_;
  Dialect dialect_;
  char line_end_;
  size_t start_ = 0;
  size_t at_ = 0;
  int64_t lines_ = 0;
  int64_t lines_before_ = 0;
};

// How many bytes of `text`, which starts at a record and may end anywhere, are whole records.
size_t WholeRecords(std::string_view text, const Dialect& dialect);

// The words for a fault.
const char* Describe(Tokenizer::Outcome outcome);

}  // namespace tarn::text
