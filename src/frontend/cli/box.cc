#include "frontend/cli/box.h"

#include "base/text.h"
#include "frontend/cli/terminal.h"

namespace tarn::cli {

void Box::Add(const TextRow& cells, bool is_header) {
  constexpr size_t kPageRows = 10'000;
  (is_header ? header_ : page_.emplace_back()) = cells;
  if (page_.size() == kPageRows) Flush();
}

void Box::Finish() {
  Flush();
  Rule("└", "┴", "┘");
}

void Box::Flush() {
  std::vector<size_t> widths = widths_;
  for (size_t i = 0; i < widths.size(); ++i) {
    widths[i] = std::max(widths[i], Width(header_[i]));
    for (const TextRow& row : page_) widths[i] = std::max(widths[i], Width(row[i]));
  }
  if (!open_ || widths != widths_) {
    if (open_) Rule("└", "┴", "┘");
    widths_ = widths;
    Rule("┌", "┬", "┐");
    Row(header_);
    Rule("├", "┼", "┤");
    open_ = true;
  }
  for (const TextRow& row : page_) Row(row);
  page_.clear();
}

void Box::Rule(const char* left, const char* middle, const char* right) const {
  TextRow bars;
  for (const size_t width : widths_) {
    std::string& bar = bars.emplace_back();
    for (size_t i = 0; i < width + 2; ++i) bar += "─";
  }
  Write(out_, left + Join(bars, middle) + right + "\n");
}

void Box::Row(const TextRow& cells) const {
  TextRow padded;
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::string padding(widths_[i] - Width(cells[i]), ' ');
    padded.push_back(columns_[i].is_numeric ? padding + cells[i] : cells[i] + padding);
  }
  Write(out_, "│ " + Join(padded, " │ ") + " │\n");
}

}  // namespace tarn::cli
