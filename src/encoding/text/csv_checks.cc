#include "encoding/text/csv_checks.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "encoding/text/csv_layout.h"

namespace tarn::text {
namespace {

bool IsBlank(const Cell& cell) { return Trim(cell.raw).empty(); }

bool HasDigit(std::string_view text) {
  return text.find_first_of("0123456789") != std::string_view::npos;
}

// A sum may have a currency or a unit beside it.
bool IsBlankOrSum(const Cell& cell) {
  const std::string_view text = Trim(cell.raw);
  return text.empty() || text == "-" || HasDigit(text);
}

bool SaysTotal(std::string_view label) {
  constexpr std::array kLabels = {"total", "totals", "grand total", "subtotal", "sum"};
  if (label.ends_with(':')) label.remove_suffix(1);
  return std::ranges::any_of(kLabels, [&](const char* word) { return EqualsFolded(label, word); });
}

}  // namespace

bool HasSpaceAtEachDelimiter(std::span<const Cell> cells) {
  if (cells.size() > 2 && cells.back().raw.empty()) cells = cells.first(cells.size() - 1);
  for (size_t i = 1; i < cells.size(); ++i) {
    if (cells[i].is_quoted || !cells[i].raw.starts_with(' ')) return false;
  }
  return cells.size() > 1;
}

bool HasBackslashEscape(std::string_view record, std::string_view after, Dialect dialect) {
  const std::array escaped_quote = {'\\', dialect.escape};
  if (record.find({escaped_quote.data(), escaped_quote.size()}) == std::string_view::npos)
    return false;
  dialect.keeps_stray_quotes = false;
  std::vector<Cell> cells;
  if (Tokenizer(record, dialect).Next(cells) != Tokenizer::Outcome::kRecord) return true;
  // If \" was an escape and did not close its cell, the real closing quote turns up in a later,
  // unquoted cell.
  bool may_be_open = false;
  for (const Cell& cell : cells) {
    if (!cell.is_quoted && may_be_open && cell.raw.find(dialect.escape) != std::string_view::npos)
      return true;
    if (cell.is_quoted) may_be_open = cell.raw.ends_with('\\');
  }
  const size_t next = may_be_open ? after.find(dialect.escape) : std::string_view::npos;
  return next != std::string_view::npos && next > 0 && after[next - 1] != dialect.delimiter &&
         std::string_view("\r\n ").find(after[next - 1]) == std::string_view::npos;
}

bool IsFooter(std::span<const Cell> cells, const std::vector<bool>& is_numeric) {
  const size_t first = std::ranges::find_if_not(cells, IsBlank) - cells.begin();
  if (first >= std::min(cells.size(), is_numeric.size()) || is_numeric.size() < 2) return false;
  const std::string_view label = Trim(cells[first].raw);
  const bool has_only_sums = std::ranges::all_of(cells.subspan(first + 1), IsBlankOrSum);
  const bool has_gaps = cells.size() < is_numeric.size() || std::ranges::any_of(cells, IsBlank);
  if (SaysTotal(label)) return has_only_sums || has_gaps || is_numeric[first];
  // Whatever its language, a footer has a label where the other rows begin with a number.
  const bool is_label = !HasDigit(label) || label.find(' ') != std::string_view::npos;
  return first == 0 && is_numeric[0] && is_label && has_only_sums && has_gaps;
}

size_t StartOfLastRows(std::string_view text, int64_t count, char delimiter) {
  size_t start = text.size();
  for (size_t end = text.size(); count > 0; end = start - 1) {
    start = text.substr(0, end).find_last_of("\r\n") + 1;
    if (start == 0) break;
    if (!IsEmptyRow(text.substr(start, end - start), delimiter)) --count;
  }
  return start;
}

}  // namespace tarn::text
