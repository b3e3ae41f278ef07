#pragma once

#include "frontend/cli/box.h"

namespace tarn::cli {

// The first rows of a result, which the shell prints fitted to the terminal's width.
class Page {
 public:
  // Reads the rows from `result` at once.
  Page(Result& result, size_t max_rows);

  // Shortens cells and drops columns to fit `width`. A lone row that is too wide, or has line
  // breaks, is printed with one column on each line instead.
  void Print(size_t width, std::FILE* out);
  // Says how many rows there are, and what Print left out. Call it after Print.
  std::string Footer() const;

 private:
  void PrintRecord(std::FILE* out) const;

  std::vector<Column> columns_;
  std::vector<TextRow> rows_;  // The header, then the rows, escaped for the terminal.
  TextRow first_;              // The first row, neither escaped nor shortened.
  bool has_more_ = false;
  size_t shown_columns_;
};

}  // namespace tarn::cli
