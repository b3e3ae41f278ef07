#include "encoding/text/csv.h"

#include <emmintrin.h>

#include "encoding/text/blocks.h"

namespace tarn::text {
namespace {

using Outcome = Tokenizer::Outcome;

bool IsLineEnd(char c) { return c == '\n' || c == '\r'; }

size_t LineEnd(std::string_view text, size_t from) {
  return std::min(text.find_first_of("\r\n", from), text.size());
}

bool IsPadding(char c, const Dialect& dialect) { return c == ' ' && dialect.delimiter != ' '; }

// The result of scanning a quoted cell.
struct Quoted {
  Outcome outcome;
  size_t close = 0;  // The offset of the closing quote.
  size_t end = 0;    // The offset of the end of the cell.
  bool has_escapes = false;
};

// The offset of the next quote or escape character.
size_t FindSpecial(std::string_view text, size_t from, char quote, char escape) {
  const char both[] = {quote, escape};
  return quote == escape ? text.find(quote, from) : text.find_first_of({both, 2}, from);
}

// Scans the cell whose opening quote is at `open`. A stray quote is kept as text only if the cell
// fits on one line. Otherwise an unclosed quote would swallow every record up to the next quote.
Quoted ScanQuoted(std::string_view text, size_t open, const Dialect& dialect) {
  const char quote = text[open];
  const auto cell_end = [&](size_t at) {
    while (at < text.size() && IsPadding(text[at], dialect)) ++at;
    return at == text.size() || text[at] == dialect.delimiter || IsLineEnd(text[at])
               ? at
               : std::string_view::npos;
  };
  bool has_escapes = false;
  size_t limit = std::string_view::npos;  // The end of the line, once a stray quote is seen.
  for (size_t at = open + 1;; ++at) {
    at = FindSpecial(text, at, quote, dialect.escape);
    if (limit < text.size() && at > limit) return {Outcome::kTextAfterQuote};
    if (at == std::string_view::npos) return {Outcome::kOpenQuote};
    if (text[at] == dialect.escape && at + 1 < text.size() &&
        (text[at + 1] == quote || text[at + 1] == dialect.escape)) {
      has_escapes = true;
      ++at;
      // After a stray quote, a doubled quote can also close the cell, as in "he said "hi"".
      if (limit == std::string_view::npos || dialect.escape != quote ||
          cell_end(at + 1) == std::string_view::npos)
        continue;
    } else if (text[at] != quote) {
      continue;
    }
    if (const size_t end = cell_end(at + 1); end != std::string_view::npos)
      return {.outcome = Outcome::kRecord, .close = at, .end = end, .has_escapes = has_escapes};
    if (limit == std::string_view::npos) limit = LineEnd(text, open);
    if (!dialect.keeps_stray_quotes || at > limit) return {Outcome::kTextAfterQuote};
  }
}

}  // namespace

std::string_view Unescape(const Cell& cell, const Dialect& dialect, std::string& scratch) {
  if (!cell.has_escapes) return cell.raw;
  scratch.clear();
  const std::string_view raw = cell.raw;
  for (size_t i = 0; i < raw.size(); ++i) {
    if (raw[i] == dialect.escape && i + 1 < raw.size() &&
        (raw[i + 1] == dialect.quote || raw[i + 1] == dialect.escape))
      ++i;
    scratch += raw[i];
  }
  return scratch;
}

size_t Tokenizer::CellEnd(size_t from) const {
  const __m128i delimiters = _mm_set1_epi8(dialect_.delimiter);
  for (; from + sizeof(__m128i) <= text_.size(); from += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text_.data() + from));
    const unsigned found = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, delimiters) |
                                             _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')) |
                                             _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\r')));
    if (found != 0) return from + __builtin_ctz(found);
  }
  while (from < text_.size() && text_[from] != dialect_.delimiter && !IsLineEnd(text_[from]))
    ++from;
  return from;
}

Outcome Tokenizer::TakeQuoted(size_t open, std::vector<Cell>& cells) {
  const Quoted quoted = ScanQuoted(text_, open, dialect_);
  if (quoted.outcome != Outcome::kRecord) {
    at_ = LineEnd(text_, open);
    return quoted.outcome;
  }
  cells.push_back({.raw = text_.substr(open + 1, quoted.close - open - 1),
                   .is_quoted = true,
                   .has_escapes = quoted.has_escapes});
  lines_ += CountOf(line_end_, cells.back().raw);
  at_ = quoted.end;
  return Outcome::kRecord;
}

Outcome Tokenizer::Next(std::vector<Cell>& cells) {
  while (at_ < text_.size() && (IsLineEnd(text_[at_]) || text_[at_] == dialect_.comment)) {
    if (text_[at_] == line_end_) ++lines_;
    at_ = IsLineEnd(text_[at_]) ? at_ + 1 : LineEnd(text_, at_);
  }
  start_ = at_;
  lines_before_ = lines_;
  if (at_ == text_.size()) return Outcome::kEnd;
  for (size_t at = at_;; ++at) {
    size_t open = at;
    while (dialect_.trims && open < text_.size() && IsPadding(text_[open], dialect_)) ++open;
    if (open < text_.size() && text_[open] == dialect_.quote) {
      if (const Outcome outcome = TakeQuoted(open, cells); outcome != Outcome::kRecord)
        return outcome;
      at = at_;
    } else {
      const size_t end = CellEnd(at);
      cells.emplace_back().raw = {text_.data() + at, end - at};
      at = end;
    }
    if (at == text_.size() || text_[at] != dialect_.delimiter) {
      at_ = at;
      return Outcome::kRecord;
    }
  }
}

// One thread cuts the blocks for all the parsing threads, so this looks only at quotes, for speed.
size_t WholeRecords(std::string_view text, const Dialect& dialect) {
  size_t whole = 0;
  for (size_t at = 0; at < text.size();) {
    const size_t quote =
        dialect.quote ? std::min(text.find(*dialect.quote, at), text.size()) : text.size();
    size_t line = quote;
    while (line > at && !IsLineEnd(text[line - 1])) --line;
    if (line > at) whole = line;
    if (quote == text.size()) break;

    size_t start = quote;
    while (dialect.trims && start > line && IsPadding(text[start - 1], dialect)) --start;
    if (text[whole] == dialect.comment) {
      at = LineEnd(text, quote);
    } else if (start != whole && text[start - 1] != dialect.delimiter) {
      at = quote + 1;
    } else {
      const Quoted quoted = ScanQuoted(text, quote, dialect);
      if (quoted.outcome == Outcome::kOpenQuote) break;
      at = quoted.outcome == Outcome::kRecord ? quoted.end : LineEnd(text, quote);
    }
  }
  return whole;
}

const char* Describe(Outcome outcome) {
  return outcome == Outcome::kOpenQuote
             ? "a quote is never closed"
             : "text follows a closing quote, or a quote is never closed";
}

}  // namespace tarn::text
