#include "frontend/cli/shell/page.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "frontend/cli/terminal.h"

namespace tarn::cli {
namespace {

constexpr size_t kNarrowest = 12;
constexpr size_t kWidest = 1'000;

}  // namespace

Page::Page(Result& result, size_t max_rows)
    : columns_(result.columns()), rows_(1), shown_columns_(columns_.size()) {
  for (const Column& column : columns_) rows_[0].push_back(TerminalCell(column.name));
  while (result.Next()) {
    has_more_ = rows_.size() > max_rows;
    if (has_more_) break;
    TextRow& row = rows_.emplace_back();
    for (size_t i = 0; i < columns_.size(); ++i) {
      const std::string_view text = result.Text(i).value_or("NULL");
      row.push_back(TerminalCell(FirstCharacters(text, kWidest + 1)));
      if (rows_.size() == 2) first_.emplace_back(text);
    }
  }
}

void Page::Print(size_t width, std::FILE* out) {
  std::vector<size_t> natural(columns_.size());
  std::vector<size_t> least(columns_.size());
  for (const TextRow& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      natural[i] = std::max(natural[i], Width(row[i]));
      // Numbers are never shortened, since part of a number would look like another number.
      if (columns_[i].is_numeric && &row != rows_.data())
        least[i] = std::max(least[i], Width(row[i]));
    }
  }
  const auto width_of = [&](size_t i, size_t cap) {
    return std::max(least[i], std::min(natural[i], cap));
  };
  const auto fits = [&](size_t cap) {
    size_t total = 1;
    for (size_t i = 0; i < shown_columns_; ++i) total += width_of(i, cap) + 3;
    return total <= width;
  };
  const auto has_lines = [](const std::string& text) { return text.find('\n') != text.npos; };
  if (rows_.size() == 2 && (!fits(SIZE_MAX) || std::ranges::any_of(first_, has_lines)))
    return PrintRecord(out);

  while (shown_columns_ > 1 && !fits(kNarrowest)) --shown_columns_;
  size_t cap = kWidest;
  while (cap > 1 && !fits(cap)) --cap;
  const std::vector<Column> shown(columns_.begin(), columns_.begin() + shown_columns_);
  Box box(shown, out);
  for (const TextRow& row : rows_) {
    TextRow cells;
    for (size_t i = 0; i < shown.size(); ++i) cells.push_back(Shorten(row[i], width_of(i, cap)));
    box.Add(cells, &row == rows_.data());
  }
  box.Finish();
}

// Prints the only row with one column on each line, and with its values in full.
void Page::PrintRecord(std::FILE* out) const {
  size_t indent = 0;
  for (const std::string& name : rows_[0]) indent = std::max(indent, Width(name));
  for (size_t i = 0; i < first_.size(); ++i) {
    std::string label = first_.size() == 1
                            ? ""
                            : std::string(indent - Width(rows_[0][i]), ' ') + rows_[0][i] + " │ ";
    for (const std::string& line : Split(first_[i], '\n')) {
      Write(out, label + TerminalCell(line) + "\n");
      if (!label.empty()) label = std::string(indent, ' ') + " │ ";
    }
  }
}

std::string Page::Footer() const {
  std::string text = Count(rows_.size() - 1, "row");
  if (has_more_) text = Format("The first {} (.rows shows more)", text);
  if (shown_columns_ < columns_.size())
    text += Format(", {} of {} columns", shown_columns_, columns_.size());
  return text;
}

}  // namespace tarn::cli
