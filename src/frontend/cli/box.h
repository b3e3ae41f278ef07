#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "tarn/result.h"

namespace tarn::cli {

// One row of a result, with each value as text.
using TextRow = std::vector<std::string>;

// Prints rows as a table with box-drawing borders. Column widths come from one page of rows at a
// time, so memory stays bounded. A page that needs wider columns starts a new box.
class Box {
 public:
  // `columns` must outlive the box.
  Box(const std::vector<Column>& columns, std::FILE* out)
      : columns_(columns), out_(out), widths_(columns.size()) {}

  // The header must be added first.
  void Add(const TextRow& cells, bool is_header);
  // Prints the remaining rows and the bottom border.
  void Finish();

 private:
  void Flush();
  void Rule(const char* left, const char* middle, const char* right) const;
  void Row(const TextRow& cells) const;

  const std::vector<Column>& columns_;
  std::FILE* out_;
  std::vector<size_t> widths_;
  TextRow header_;
  std::vector<TextRow> page_;
  bool open_ = false;
};

}  // namespace tarn::cli
