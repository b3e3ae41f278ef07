#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "tarn/result.h"

namespace tarn::cli {

using Cells = std::vector<std::string>;

// Widths come from a page of rows at a time, so memory stays bounded. A page that needs wider
// columns starts a new box.
class Box {
 public:
  Box(const std::vector<Column>& columns, std::FILE* out)
      : columns_(columns), out_(out), widths_(columns.size()) {}

  void Add(const Cells& cells, bool is_header);
  void Finish();

 private:
  void Flush();
  void Rule(const char* left, const char* middle, const char* right) const;
  void Row(const Cells& cells) const;

  const std::vector<Column>& columns_;
  std::FILE* out_;
  std::vector<size_t> widths_;
  Cells header_;
  std::vector<Cells> page_;
  bool open_ = false;
};

}  // namespace tarn::cli
