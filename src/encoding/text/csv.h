#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Tokenizes CSV and other delimited text. Quoting follows RFC 4180 unless a Dialect says otherwise.
namespace tarn::text {

// The special characters and the quoting rules of a delimited file.
struct Dialect {
  char delimiter = ',';
  std::optional<char> quote = '"';
  char escape = '"';  // Within quotes, makes a following quote or escape character literal.
  std::optional<char> comment;     // A line that starts with this character is skipped.
  bool keeps_stray_quotes = true;  // An unescaped quote within a quoted cell is text, not an error.
  bool trims = false;              // If set, spaces may precede an opening quote.
};

// One field of a record. It points into the text that was tokenized.
struct Cell {
  std::string_view raw;  // Without the enclosing quotes, but still escaped.
  bool is_quoted = false;
  bool has_escapes = false;
};

// The cell's text with its escapes removed. The result may point into `scratch`.
std::string_view Unescape(const Cell& cell, const Dialect& dialect, std::string& scratch);

// Splits text into records and cells, and skips empty lines and comments. The text must outlive the
// tokenizer and its cells.
class Tokenizer {
 public:
  // The result of Next. The last two values are errors, after which the tokenizer resumes on the
  // line that follows the opening quote.
  enum class Outcome : uint8_t { kRecord, kEnd, kOpenQuote, kTextAfterQuote };

  Tokenizer(std::string_view text, const Dialect& dialect, char line_end = '\n')
      : text_(text), dialect_(dialect), line_end_(line_end) {}

  // Reads the next record, and appends its cells to `cells`.
  Outcome Next(std::vector<Cell>& cells);

  // The text of the record that Next last read, the offset of its end, and the number of lines
  // before it.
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

// The length of the whole records in `text`, which starts at a record and may end anywhere.
size_t WholeRecords(std::string_view text, const Dialect& dialect);

// The message for an outcome that is an error.
const char* Describe(Tokenizer::Outcome outcome);

}  // namespace tarn::text
