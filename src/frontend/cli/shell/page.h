#pragma once

#include "frontend/cli/box.h"

namespace tarn::cli {

// The first rows of a result, to be shown within a terminal's width.
class Page {
 public:
  Page(Result& result, size_t most_rows);

  void Print(size_t width, std::FILE* out);
  // After Print: how many rows there are, and what it left out.
  std::string Footer() const;

 private:
  void PrintRecord(std::FILE* out) const;

  std::vector<Column> columns_;
  std::vector<Cells> rows_;  // the header first
  Cells first_;              // as it is
  bool has_more_ = false;
  size_t shown_columns_;
};

}  // namespace tarn::cli
